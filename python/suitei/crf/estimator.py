"""The CRF estimator."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from suitei._core import crf as core
from suitei._estimator import described, with_options
from suitei._routing import Routing
from suitei.crf.audit import Audit
from suitei.crf.fitted import FittedCRF, Sequences
from suitei.crf.training import Monitor, Progress, SamplerDiagnostics, Trial, peek_at_columns
from suitei.exceptions import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Unpack

_C = TypeVar("_C", bound="CRF")
_TUNE_DEFAULTS = {name: row[1] for name, row in described(core.TuneOptions).items()}


@with_options(core.TrainOptions, core.TaggerOptions, core.TextOptions, core.TrainingJob)
class CRF(Routing, FittedCRF):
    """A linear-chain conditional random field.

    `X` is any iterable of sequences, and a sequence any iterable of tokens. A token is a string,
    a tuple of column strings, a dict of features as in python-crfsuite, a vector, or a tuple of
    columns followed by dicts and vectors.

    Args:
        template: What makes features from columns: a CRF++ or Wapiti template as text or a path,
            "builtin", or "none" if strings are ready-made features. By default it is "builtin"
            for tokens with columns, and otherwise "none".
        algorithm_options: Settings of the online algorithms, such as `{"pa_c": 0.1}`.
        warm_start: Whether `fit` starts from the current model, which may gain labels and features.
        forbidden_transitions: Pairs of a label and one that may not follow it in predictions.
        verbose: True prints each iteration, False nothing, and None shows the progress of a long
            fit in a terminal or notebook.

    Attributes:
        objective_: The penalised negative log-likelihood that the fit reached.
        n_iter_: Its iterations.
        stop_reason_: Why it stopped, such as "converged".
        history_: A `Progress` for each iteration.
        sampler_: The diagnostics of a Bayes fit, otherwise None.
        trials_: What `tune` tried, in order.
    """

    lexicon_encoding: str | None
    segmenter: object
    objective_: float
    n_iter_: int
    stop_reason_: str
    history_: list[Progress]
    sampler_: SamplerDiagnostics | None
    trials_: list[Trial]

    _routed: ClassVar[dict[str, tuple[str, ...]]] = {
        "fit": ("sample_weight", "allowed"),
        "predict": ("allowed",),
    }

    def __init__(
        self,
        template: str | os.PathLike[str] | None = None,
        *,
        algorithm_options: Mapping[str, float] | None = None,
        warm_start: bool = False,
        forbidden_transitions: Collection[Sequence[str]] | None = None,
        verbose: bool | None = None,
        **options: "Unpack[core.CRFParameters]",
    ) -> None:
        self.template = template
        self.algorithm_options = algorithm_options
        self.warm_start = warm_start
        self.forbidden_transitions = forbidden_transitions
        self.verbose = verbose
        self._store_options(options)

    def fit(
        self: _C,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        *,
        allowed: Sequences | None = None,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
        callback: Callable[[Progress], bool | None] | None = None,
    ) -> _C:
        """Trains the model. If that fails or is interrupted, the earlier model stays.

        Args:
            y: For each token its label, a collection of candidates, or None if it is unknown.
            sample_weight: How many times each sequence counts.
            allowed: As for `predict`.
            X_dev, y_dev: Sequences to score after each iteration, into `history_`.
            callback: Called after each iteration; it may return False to stop and keep the model.
        """
        job = self._job_on(X, y, sample_weight, allowed, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            return self._adopt(job.train(monitor), job, monitor)

    def tune(
        self: _C,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        *,
        allowed: Sequences | None = None,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
        metric: str = _TUNE_DEFAULTS["metric"],
        c1: float | Iterable[float] | None = None,
        c2: float | Iterable[float] | None = None,
        folds: int = _TUNE_DEFAULTS["folds"],
        refit_with_dev: bool = _TUNE_DEFAULTS["refit_with_dev"],
        callback: Callable[[Progress], bool | None] | None = None,
    ) -> _C:
        """Chooses the parameters `c1` and `c2` on held-out data, sets them, and fits all the data.

        Args:
            X_dev, y_dev: The held-out data. Without it, cross-validation over `folds` is used.
            metric: "log_loss", "accuracy" or "entity_f1".
            c1, c2: The values to try. One that is None is searched for.
            refit_with_dev: Whether the last fit learns from the dev set too.
        """
        options = core.TuneOptions(
            metric=metric, c1=c1, c2=c2, folds=folds, refit_with_dev=refit_with_dev
        )
        job = self._job_on(X, y, sample_weight, allowed, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            result, self.c1, self.c2 = job.tune(options, monitor)
        return self._adopt(result, job, monitor)

    def audit(self, X: Sequences, y: Sequences, *, folds: int = 5, top: int = 100) -> Audit:
        """The labels that cross-validation with these parameters most doubts. It fits nothing."""
        return self._audit(self._job_on(X, y), folds, top)

    @classmethod
    def load(cls: type[_C], path: str | os.PathLike[str], **params: Any) -> _C:
        """Opens a model of suitei, CRFsuite, CRF++ or Wapiti. `params` are the constructor's."""
        return cls._around(core.Model.open(path), params)

    @classmethod
    def from_bytes(cls: type[_C], data: bytes, **params: Any) -> _C:
        """The same as `load`, from the contents of a file."""
        return cls._around(core.Model.from_bytes(bytes(memoryview(data))), params)

    @classmethod
    def _around(cls: type[_C], model: core.Model, params: dict[str, Any]) -> _C:
        syntax, text = model.template.syntax, model.template.text
        text += "" if "\n" in text else "\n"  # So that it cannot be taken for a path.
        known: dict[str, Any] = {
            "template": syntax if syntax in ("builtin", "none") else text,
            "estimate": model.estimate,
        }
        known |= {name: float(x) for name, x in model.metadata.items() if name in ("c1", "c2")}
        saved = core.saved_options(model)
        known |= {name: value for name, _, value, _ in saved.describe()}
        known["forbidden_transitions"] = saved.forbidden or None
        crf = cls(**(known | params))
        crf._model = model
        return crf

    def _job(self, **reading: Any) -> core.TrainingJob:
        """The parameters as a job that still lacks its data."""
        self._decoding()  # A fault in it would otherwise show only after training.
        if self.warm_start not in (True, False):
            raise InvalidArgument(
                f"warm_start must be True or False, not {self.warm_start!r}\n"
                "hint: to start from a file, use CRF.load(path, warm_start=True)"
            )
        start = getattr(self, "_model", None) if self.warm_start else None
        is_path = isinstance(self.segmenter, str | os.PathLike | None)
        job = core.TrainingJob(
            **self._plain_values(core.TrainingJob) | ({} if is_path else {"segmenter": None})
        )
        if not is_path:
            job.segmenter_model = _model_of_tagger(self.segmenter)
        job.reading = core.ReadOptions(**reading)
        job.resources = core.TextOptions(**self._plain_values(core.TextOptions))
        job.options = core.TrainOptions(
            **self._values_of(core.TrainOptions) | {"threads": self._threads()}
        )
        job.options.online = core.OnlineOptions(**self.algorithm_options or {})
        job.options.warm_start = start
        # Left unset, it is the starting model's own, with that one's word lists.
        own = (start.template.text, start.template.syntax) if start else ()
        if self.template is not None and self.template not in own:
            _set_template(job, self.template)
        return job

    def _job_on(
        self,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        allowed: Sequences | None = None,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
    ) -> core.TrainingJob:
        job = self._job()
        if self.template is None:
            has_columns, X = peek_at_columns(X)
            job.set_has_columns(bool(has_columns))
        job.set_sequences(X, y, allowed, sample_weight)
        job.set_dev_sequences(X_dev, y_dev)
        return job

    def _plain_values(self, struct: Callable[[], Any]) -> dict[str, Any]:
        return {name: _as_strings(value) for name, value in self._values_of(struct).items()}

    def _audit(self, job: core.TrainingJob, folds: int, top: int) -> Audit:
        with Monitor(self.verbose) as monitor:
            return Audit(job.audit(core.AuditOptions(folds=folds, top=top), monitor))

    def _adopt(self: _C, result: core.TrainResult, job: core.TrainingJob, monitor: Monitor) -> _C:
        self._model, self._sources = result.model, job.opened
        self._cached_tagger = None
        fit: Any = result.fields()
        self.objective_ = fit["objective"]
        self.n_iter_ = fit["iterations"]
        self.stop_reason_ = fit["stop_reason"]
        self.history_ = monitor.history
        self.trials_ = monitor.trials
        self.sampler_ = SamplerDiagnostics(**fit["sampler"]) if "sampler" in fit else None
        return self


def _set_template(job: core.TrainingJob, template: object) -> None:
    if not isinstance(template, str | os.PathLike):
        raise InvalidArgument(f"template must be text or a path, not {template!r}")
    if isinstance(template, str) and template.lower() in ("builtin", "none"):
        job.features = core.Template(template.lower(), "")
    elif isinstance(template, str) and re.search(r"\n|%[A-Za-z]\[|^B$", template):
        job.features = core.Template.parse(template)
    else:
        job.template_file = template


def _model_of_tagger(tagger: object) -> core.Model:
    """Without its user dictionary, which the new model could not save."""
    crf = getattr(tagger, "crf", None)
    if not isinstance(crf, CRF):
        raise InvalidArgument(f"segmenter must be a Tagger or a path, not {tagger!r}")
    return crf._model


def _as_strings(value: Any) -> Any:
    """Paths, alone or in a list, as the core takes them."""
    if isinstance(value, list | tuple):
        return list(map(_as_strings, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
