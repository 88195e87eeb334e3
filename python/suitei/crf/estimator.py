"""The CRF estimator."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from suitei._core import crf as core
from suitei._estimator import described, with_options
from suitei._routing import Routing
from suitei.crf.audit import Audit
from suitei.crf.fitted import FittedCRF, Sequences
from suitei.crf.training import (
    Monitor,
    Progress,
    SamplerDiagnostics,
    Trial,
    choose_template,
    load_template,
    warn_of,
)
from suitei.exceptions import InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Unpack

_C = TypeVar("_C", bound="CRF")
_TUNE_DEFAULTS = {name: row[1] for name, row in described(core.TuneOptions).items()}


@with_options(core.TrainOptions, core.TaggerOptions, core.TextOptions, core.SegmentOptions)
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

    checkpoint: str | os.PathLike[str] | None
    segment: bool
    segmenter: str | os.PathLike[str] | None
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
        options = self._options()
        corpus, width = self._corpus(X, y, sample_weight, allowed, may_stream=True)
        dev = self._dev_corpus(corpus, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            result = core.train(corpus, options, dev, monitor.on_progress)
        return self._adopt(result, monitor.history, vector_width=width)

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
        options.train = self._options()
        corpus, width = self._corpus(X, y, sample_weight, allowed)
        dev = self._dev_corpus(corpus, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            result, best = core.tune(corpus, options, dev, monitor.on_progress, monitor.on_trial)
        self.c1, self.c2 = best[:2]
        return self._adopt(result, monitor.history, monitor.trials, width)

    def audit(self, X: Sequences, y: Sequences, *, folds: int = 5, top: int = 100) -> Audit:
        """The labels that cross-validation with these parameters most doubts. It fits nothing."""
        template = self._given_template()
        if template is None:
            template, X = choose_template(X)
        return Audit(core.audit(X, y, template, self._audit_options(folds, top)))

    def _audit_options(self, folds: int, top: int) -> core.AuditOptions:
        options = core.AuditOptions(folds=folds, top=top)
        options.set_training(self._options())
        return options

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

    def _starting_model(self) -> core.Model | None:
        if self.warm_start not in (True, False):
            raise InvalidArgument(
                f"warm_start must be True or False, not {self.warm_start!r}\n"
                "hint: to start from a file, use CRF.load(path, warm_start=True)"
            )
        return getattr(self, "_model", None) if self.warm_start else None

    def _options(self) -> core.TrainOptions:
        self._decoding()  # A fault in it would otherwise show only after training.
        options = core.TrainOptions(
            **self._values_of(core.TrainOptions) | {"threads": self._threads()}
        )
        options.online = core.OnlineOptions(**self.algorithm_options or {})
        options.warm_start = self._starting_model()
        return options

    def _given_template(self) -> core.Template | None:
        """None if the data is to decide."""
        start = self._starting_model()
        files = {name: _as_strings(x) for name, x in self._values_of(core.TextOptions).items()}
        if start is not None and self.template in (
            None,
            start.template.text,
            start.template.syntax,
        ):
            template = start.template
        elif self.template is None and not (
            files["lexicon"] or files["clusters"] or files["vectors"]
        ):
            return None
        else:
            template = load_template("builtin" if self.template is None else self.template)
        return template.with_files(core.TextOptions(**files))

    def _segmented_text(self) -> core.SegmentedText:
        files = self._values_of(core.TextOptions) | self._values_of(core.SegmentOptions)
        if (
            self.template
            or self.warm_start
            or any(map(files.get, ("segmenter", "clusters", "vectors")))
        ):
            raise InvalidArgument(
                "segment has its own features, and of other files takes only lexicon"
            )
        lexicons = _as_strings(files["lexicon"] or [])
        return core.SegmentedText(
            [lexicons] if isinstance(lexicons, str) else lexicons, files["lexicon_encoding"] or ""
        )

    def _corpus(
        self,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        allowed: Sequences | None = None,
        may_stream: bool = False,
    ) -> tuple[core.Corpus, int]:
        """The corpus, and the width of its tokens' vectors, or 0."""
        if y is None:
            raise InvalidArgument("fit needs y, a list of labels for each sequence")
        if self.segment:
            (text := self._segmented_text()).add(X, y, sample_weight)
            return text.learn(self._options()), 0
        template = self._given_template()
        if template is None:
            template, X = choose_template(X)
        corpus = core.Corpus(template)
        if may_stream:
            core.allow_streaming(corpus, self._options())
        width = corpus.extend(X, y, allowed, sample_weight, "sequence", self._threads())
        corpus.review()
        return corpus, width

    def _dev_corpus(
        self, corpus: core.Corpus, X_dev: Sequences | None, y_dev: Sequences | None
    ) -> core.Corpus | None:
        if X_dev is None and y_dev is None:
            return None
        if X_dev is None or y_dev is None:
            raise InvalidArgument("give both X_dev and y_dev, or neither")
        dev = core.Corpus(corpus.template)
        dev.extend(X_dev, y_dev, None, None, "dev sequence", self._threads())
        return dev

    def _adopt(
        self: _C,
        result: core.TrainResult,
        history: Iterable[Progress] = (),
        trials: Iterable[Trial] = (),
        vector_width: int = 0,
    ) -> _C:
        self._model = result.model
        if vector_width:
            self._model = self._model.with_metadata("vector_width", str(vector_width))
        self._cached_tagger = None
        self.objective_ = result.objective
        self.n_iter_ = result.iterations
        self.stop_reason_ = result.stop_reason
        self.history_ = list(history)
        self.trials_ = list(trials)
        sampler: Any = result.sampler
        self.sampler_ = sampler and SamplerDiagnostics(*sampler)
        warn_of(result)
        return self


def _as_strings(value: Any) -> Any:
    """Paths, alone or in a list, as the core takes them."""
    if isinstance(value, list | tuple):
        return list(map(_as_strings, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
