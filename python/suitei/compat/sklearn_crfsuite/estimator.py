"""sklearn-crfsuite's estimator."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from suitei._estimator import not_fitted_error
from suitei.compat.pycrfsuite import Tagger
from suitei.compat.pycrfsuite._dumpparser import ParsedDump
from suitei.compat.pycrfsuite._logparser import TrainLogParser
from suitei.compat.pycrfsuite._tagger import OpenModel
from suitei.compat.sklearn_crfsuite._fileresource import FileResource
from suitei.compat.sklearn_crfsuite.compat import BaseEstimator
from suitei.compat.sklearn_crfsuite.trainer import LinePerIterationTrainer
from suitei.compat.sklearn_crfsuite.utils import flatten
from suitei.exceptions import InputError, InvalidArgument

_C = TypeVar("_C", bound="CRF")
_Sequences: TypeAlias = Iterable[Any]

_NESTING_HINT = "\nhint: one level of nesting is missing: y is a list of lists of labels"

# The estimator's name for each of the trainers' parameters.
_TRAINER_NAMES = {
    "min_freq": "feature.minfreq",
    "all_possible_states": "feature.possible_states",
    "all_possible_transitions": "feature.possible_transitions",
    "pa_type": "type",
    **{
        f"calibration_{name}": f"calibration.{name}"
        for name in ("eta", "rate", "samples", "candidates", "max_trials")
    },
    **{
        name: name
        for name in (
            *("c1", "c2", "max_iterations", "num_memories", "epsilon", "period", "delta"),
            *("linesearch", "max_linesearch", "c", "error_sensitive", "averaging"),
            *("variance", "gamma"),
        )
    },
}


class CRF(BaseEstimator):
    """A CRF over python-crfsuite's features, for scikit-learn.

    A parameter left at None takes the algorithm's default, and one that the algorithm lacks is
    an error in `fit`. `Trainer(algorithm).help(name)` describes each.

    Args:
        algorithm: "lbfgs" (the default), "l2sgd", "ap", "pa" or "arow".
        verbose: Prints the training log.
        model_filename: A CRFsuite model to predict with, which `fit` overwrites. Without it the
            model lives in memory.
        keep_tempfiles: Leaves each fitted model in a temporary file, `modelfile.name`.
        trainer_cls: Called with `algorithm`, `params` and `verbose` to make the trainer.
    """

    _tagger: Tagger | None
    _info_cached: ParsedDump | None

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: str | os.PathLike[str] | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: Callable[..., Any] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls
        self.training_log_: TrainLogParser | None = None
        self._use(self._new_modelfile())

    def fit(
        self: _C,
        X: _Sequences,
        y: _Sequences,
        X_dev: _Sequences | None = None,
        y_dev: _Sequences | None = None,
    ) -> _C:
        """Trains from zero. The dev data is scored after each iteration, into `training_log_`."""
        if (X_dev is None) != (y_dev is None):
            raise InvalidArgument("Pass both X_dev and y_dev to use the holdout data")
        trainer = self._get_trainer()
        has_tokens = False
        for xseq, yseq in _pairs(X, y, "sequence"):
            trainer.append(xseq, yseq)
            has_tokens = has_tokens or not isinstance(yseq, Sized) or len(yseq) > 0
        if not has_tokens:
            raise InputError("there are no sequences to train on")
        if X_dev is not None and y_dev is not None:
            for xseq, yseq in _pairs(X_dev, y_dev, "dev sequence"):
                trainer.append(xseq, yseq, 1)
        modelfile = self._new_modelfile()
        try:
            trainer.train(modelfile.ensure_name(), holdout=-1 if X_dev is None else 1)
            modelfile.move_to_memory()
        finally:
            modelfile.cleanup()
        self._use(modelfile)
        self.training_log_ = getattr(trainer, "logparser", None)
        return self

    def predict(self, X: _Sequences) -> NDArray[np.object_]:
        """A one-dimensional array that holds a list of labels for each sequence."""
        if type(self).predict_single is not CRF.predict_single:
            return _object_array(map(self.predict_single, X))
        return _object_array(self._fitted_tagger()._opened().tagger.tag(X, None, 0))

    def predict_single(self, xseq: Iterable[Any]) -> list[str]:
        """The most probable labels of one sequence."""
        return self._fitted_tagger().tag(xseq)

    def predict_marginals(self, X: _Sequences) -> NDArray[np.object_]:
        """A one-dimensional array of what `predict_marginals_single` gives."""
        return _object_array(map(self.predict_marginals_single, X))

    def predict_marginals_single(self, xseq: Iterable[Any]) -> list[dict[str, float]]:
        """For each token, a dict from label to probability."""
        opened = self._fitted_tagger()._opened()
        rows = opened.set(xseq).prediction.marginals().tolist()
        return [dict(zip(opened.label_ids, row, strict=True)) for row in rows]

    def score(self, X: _Sequences, y: _Sequences) -> float:
        """The share of tokens with the right label."""
        gold, predicted = flatten(y), flatten(self.predict(X))
        if len(gold) != len(predicted) or not gold:
            raise InputError(f"found {len(predicted)} tokens and {len(gold)} labels")
        return float(sum(a == b for a, b in zip(gold, predicted, strict=True)) / len(gold))

    @property
    def tagger_(self) -> Tagger | None:
        """The model's tagger. This and the other fitted attributes are None before fitting."""
        if self._tagger is None and (data := self.modelfile.read()) is not None:
            tagger = Tagger()
            tagger._open = OpenModel(data, str(self.model_filename or "model"))
            self._tagger = tagger
        return self._tagger

    @property
    def classes_(self) -> list[str] | None:
        """The labels."""
        return None if self.tagger_ is None else self.tagger_.labels()

    @property
    def size_(self) -> int | None:
        """The size of the model's file in bytes."""
        return None if self.tagger_ is None else self.tagger_._opened().size

    @property
    def num_attributes_(self) -> int | None:
        """How many attributes have a weight that is not zero."""
        return None if self.tagger_ is None else self.tagger_._opened().model.attribute_count

    @property
    def attributes_(self) -> list[str] | None:
        """Those attributes."""
        return None if self.tagger_ is None else self.tagger_._opened().model.attributes()

    @property
    def state_features_(self) -> dict[tuple[str, str], float] | None:
        """Weights by attribute and label."""
        return None if self._info is None else self._info.state_features

    @property
    def transition_features_(self) -> dict[tuple[str, str], float] | None:
        """Weights by previous label and label."""
        return None if self._info is None else self._info.transitions

    @property
    def _info(self) -> ParsedDump | None:
        if self._info_cached is None and self.tagger_ is not None:
            self._info_cached = self.tagger_.info()
        return self._info_cached

    def __sklearn_is_fitted__(self) -> bool:
        return self._tagger is not None or self.modelfile.exists()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_tagger": None, "_info_cached": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Early versions of the original did not keep these two.
        modelfile = state["modelfile"]
        self.model_filename = None if modelfile.auto else modelfile.name
        self.keep_tempfiles = modelfile.keep_tempfiles
        vars(self).update(state)
        self._use(modelfile)

    def _new_modelfile(self) -> FileResource:
        return FileResource(self.model_filename, self.keep_tempfiles, ".crfsuite", "model")

    def _use(self, modelfile: FileResource) -> None:
        self.modelfile = modelfile
        self._tagger = None
        self._info_cached = None

    def _get_trainer(self) -> Any:
        values = {theirs: getattr(self, ours) for ours, theirs in _TRAINER_NAMES.items()}
        params = {name: value for name, value in values.items() if value is not None}
        make = self.trainer_cls or LinePerIterationTrainer
        return make(algorithm=self.algorithm, params=params, verbose=self.verbose)

    def _fitted_tagger(self) -> Tagger:
        tagger = self.tagger_
        if tagger is None:
            raise not_fitted_error("this CRF is not fitted yet\nhint: call fit() first")
        return tagger


def _pairs(X: _Sequences, y: _Sequences, noun: str) -> Iterator[tuple[Any, Any]]:
    missing: Any = object()
    for index, (xseq, yseq) in enumerate(itertools.zip_longest(X, y, fillvalue=missing)):
        if xseq is missing or yseq is missing:
            short, long = ("X", "y") if xseq is missing else ("y", "X")
            raise InputError(f"{short} ends after {index} {noun}s, but {long} has more")
        is_sized = isinstance(xseq, Sized) and isinstance(yseq, Sized)
        if is_sized and not isinstance(xseq, dict) and len(xseq) != len(yseq):
            raise InputError(
                f"{noun} {index}: The numbers of items and labels differ: "
                f"|x| = {len(xseq)}, |y| = {len(yseq)}"
                + (_NESTING_HINT if isinstance(yseq, str) else "")
            )
        yield xseq, yseq


def _object_array(items: Iterable[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object)
