"""The CRF estimator."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from suitei._core import crf as core
from suitei.crf.fitted import FittedCRF, Sequences
from suitei.crf.training import (
    Monitor,
    Progress,
    SamplerDiagnostics,
    Trial,
    choose_template,
    load_template,
    set_options,
    warn_of,
)
from suitei.exceptions import InvalidArgument

_C = TypeVar("_C", bound="CRF")

# The parameters that the core's TrainOptions has under the same name.
_TRAIN_OPTIONS = (
    "estimate",
    "algorithm",
    "c1",
    "c2",
    "features",
    "transitions",
    "min_attribute_count",
    "min_feature_count",
    "max_iterations",
    "tolerance",
    "memories",
    "draws",
    "sampler_steps",
    "patience",
    "dev_metric",
    "checkpoint",
    "checkpoint_seconds",
    "seed",
)
_DEFAULT = core.TrainOptions()
_TUNE_DEFAULT = core.TuneOptions()


class CRF(FittedCRF):
    """A linear-chain conditional random field.

    `X` is any iterable of sequences, and a sequence any iterable of tokens. A token is a string,
    a tuple of column strings, a dict of features as in python-crfsuite, a vector, or a tuple of
    columns followed by dicts and vectors.

    Args:
        template: What makes features from columns: a CRF++ or Wapiti template as text or a path,
            "builtin", or "none" if strings are ready-made features. By default it is "builtin"
            for tokens with columns, and otherwise "none".
        estimate: "ml", "map" or "bayes".
        algorithm: "lbfgs", "sgd", "perceptron", "passive_aggressive" or "arow".
        c1: The penalty on the sum of absolute weights, as in CRFsuite.
        c2: The penalty on the sum of squared weights, as in CRFsuite.
        features: Which pairs of attribute and label get a weight: "observed" or "all".
        transitions: The same for pairs of labels; by default like `features`.
        min_attribute_count: Drops attributes that occur fewer times.
        min_feature_count: Drops features whose attribute occurs fewer times with their label.
        max_iterations: By default no limit for L-BFGS, 1,000 epochs for SGD and 100 for others.
        tolerance: L-BFGS stops within about this share of the least objective; by default chosen
            from the size of the data.
        memories: How many past steps L-BFGS remembers; by default chosen from the model's size.
        algorithm_options: Settings of the online algorithms, such as `{"pa_c": 0.1}`.
        draws: How many draws from the posterior a Bayes model keeps.
        sampler_steps: The sampler's gradients in all; by default chosen for you.
        patience: Stops after this many iterations without a better dev score, and keeps the best.
        dev_metric: That score: "log_loss", "accuracy" or "entity_f1".
        warm_start: Whether `fit` starts from the current model, which may gain labels and features.
        checkpoint: A model file to rewrite every `checkpoint_seconds`, and to resume from.
        decoder: "viterbi" for the most probable labelling, or "marginal" for most labels right.
        scheme: "bio" or "bioes" permits only well-formed entities in predictions.
        forbidden_transitions: Pairs of a label and one that may not follow it in predictions.
        seed: For the sampler and for shuffling.
        threads: By default every core.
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

    objective_: float
    n_iter_: int
    stop_reason_: str
    history_: list[Progress]
    sampler_: SamplerDiagnostics | None
    trials_: list[Trial]

    def __init__(
        self,
        template: str | os.PathLike[str] | None = None,
        *,
        estimate: str = _DEFAULT.estimate,
        algorithm: str = _DEFAULT.algorithm,
        c1: float = _DEFAULT.c1,
        c2: float = _DEFAULT.c2,
        features: str = _DEFAULT.features,
        transitions: str | None = None,
        min_attribute_count: float = _DEFAULT.min_attribute_count,
        min_feature_count: float = _DEFAULT.min_feature_count,
        max_iterations: int | None = None,
        tolerance: float | None = None,
        memories: int | None = None,
        algorithm_options: Mapping[str, float] | None = None,
        draws: int = _DEFAULT.draws,
        sampler_steps: int | None = None,
        patience: int | None = None,
        dev_metric: str = _DEFAULT.dev_metric,
        warm_start: bool = False,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_seconds: float = _DEFAULT.checkpoint_seconds,
        decoder: str = "viterbi",
        scheme: str | None = None,
        forbidden_transitions: Collection[Sequence[str]] | None = None,
        seed: int = _DEFAULT.seed,
        threads: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.template = template
        self.estimate = estimate
        self.algorithm = algorithm
        self.c1 = c1
        self.c2 = c2
        self.features = features
        self.transitions = transitions
        self.min_attribute_count = min_attribute_count
        self.min_feature_count = min_feature_count
        self.max_iterations = max_iterations
        self.tolerance = tolerance
        self.memories = memories
        self.algorithm_options = algorithm_options
        self.draws = draws
        self.sampler_steps = sampler_steps
        self.patience = patience
        self.dev_metric = dev_metric
        self.warm_start = warm_start
        self.checkpoint = checkpoint
        self.checkpoint_seconds = checkpoint_seconds
        self.decoder = decoder
        self.scheme = scheme
        self.forbidden_transitions = forbidden_transitions
        self.seed = seed
        self.threads = threads
        self.verbose = verbose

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
        corpus = self._corpus(X, y, sample_weight, allowed)
        dev = self._dev_corpus(corpus, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            result = core.train(corpus, options, dev, monitor.on_progress)
        return self._adopt(result, monitor.history)

    def tune(
        self: _C,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        *,
        allowed: Sequences | None = None,
        X_dev: Sequences | None = None,
        y_dev: Sequences | None = None,
        metric: str = _TUNE_DEFAULT.metric,
        c1: float | Iterable[float] | None = None,
        c2: float | Iterable[float] | None = None,
        folds: int = _TUNE_DEFAULT.folds,
        refit_with_dev: bool = _TUNE_DEFAULT.refit_with_dev,
        callback: Callable[[Progress], bool | None] | None = None,
    ) -> _C:
        """Chooses the parameters `c1` and `c2` on held-out data, sets them, and fits all the data.

        Args:
            X_dev, y_dev: The held-out data. Without it, cross-validation over `folds` is used.
            metric: "log_loss", "accuracy" or "entity_f1".
            c1, c2: The values to try. One that is None is searched for.
            refit_with_dev: Whether the last fit learns from the dev set too.
        """
        options = core.TuneOptions()
        options.train = self._options()
        set_options(options, {"metric": metric, "folds": folds, "refit_with_dev": refit_with_dev})
        for name, values in (("c1", c1), ("c2", c2)):
            if values is not None:
                set_options(
                    options, {name: [*values] if isinstance(values, Iterable) else [values]}
                )
        corpus = self._corpus(X, y, sample_weight, allowed)
        dev = self._dev_corpus(corpus, X_dev, y_dev)
        with Monitor(self.verbose, callback) as monitor:
            result, best = core.tune(corpus, options, dev, monitor.on_progress, monitor.on_trial)
        self.c1, self.c2 = best[:2]
        return self._adopt(result, monitor.history, monitor.trials)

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
        core.check_decoding(*self._decoding()[:2])
        options = core.TrainOptions()
        values = {name: getattr(self, name) for name in _TRAIN_OPTIONS}
        values |= {"threads": self._threads(), "warm_start": self._starting_model()}
        set_options(options, values)
        set_options(options.online, self.algorithm_options or {})
        return options

    def _given_template(self) -> core.Template | None:
        """None if the data is to decide."""
        start = self._starting_model()
        if start is not None and self.template in (None, start.template.text):
            return start.template
        return None if self.template is None else load_template(self.template)

    def _corpus(
        self,
        X: Sequences,
        y: Sequences,
        sample_weight: Iterable[float] | None = None,
        allowed: Sequences | None = None,
    ) -> core.Corpus:
        if y is None:
            raise InvalidArgument("fit needs y, a list of labels for each sequence")
        template = self._given_template()
        if template is None:
            template, X = choose_template(X)
        corpus = core.Corpus(template)
        corpus.extend(X, y, allowed, sample_weight, "sequence", self._threads())
        return corpus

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
    ) -> _C:
        self._model = result.model
        self._cached_tagger = None
        self.objective_ = result.objective
        self.n_iter_ = result.iterations
        self.stop_reason_ = result.stop_reason
        self.history_ = list(history)
        self.trials_ = list(trials)
        self.sampler_ = result.sampler and SamplerDiagnostics(*result.sampler)
        warn_of(result, stacklevel=3)
        return self
