import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from suitei._core import crf as core
from suitei.compat.pycrfsuite._items import ItemSequence
from suitei.compat.pycrfsuite._logparser import TrainLogParser
from suitei.exceptions import InputError, SuiteiWarning

_B = TypeVar("_B", bound="BaseTrainer")
Value: TypeAlias = bool | int | float | str


class TrainingData:
    """Encoded sequences and their groups. The core reads them without the GIL, hence the lock."""

    def __init__(self) -> None:
        self.corpus = core.Corpus(core.Template("none", ""))
        self.groups: list[int] = []
        self._appended: Counter[int] = Counter()
        self._lock = threading.RLock()
        self._readers = 0

    def append(self, xseq: Any, yseq: Any, group: int) -> None:
        place = f"sequence {self._appended[group]}" + (f" of group {group}" if group else "")
        with self._lock:
            if self._readers:
                raise RuntimeError("cannot append to a trainer while it trains")
            self.corpus.append(xseq, yseq, place)
            self._appended[group] += 1
            if self.corpus.sequences > len(self.groups):
                self.groups.append(group)

    def __enter__(self) -> "TrainingData":
        with self._lock:
            self._readers += 1
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._readers -= 1

    def __reduce__(self) -> tuple[Any, ...]:
        examples = [(ItemSequence(items), labels) for items, labels in self.corpus.examples()]
        return TrainingData, (), (examples, self.groups)

    def __setstate__(self, state: tuple[list[tuple[ItemSequence, list[str]]], list[int]]) -> None:
        for (items, labels), group in zip(*state, strict=True):
            self.append(items, labels, group)


class BaseTrainer:
    """Collects labelled sequences and trains a model. Override `message` to receive the log.

    Args:
        algorithm: "lbfgs" (the default), "l2sgd", "ap", "pa" or "arow".
        params: As for `set_params`.
        verbose: Whether to print the log.
    """

    verbose: bool | None = None
    _data: TrainingData
    _algorithm: str
    _values: dict[str, Value]

    def __new__(cls: type[_B], *arguments: Any, **keywords: Any) -> _B:
        # Subclasses of the original need not call its __init__.
        trainer = super().__new__(cls)
        BaseTrainer.clear(trainer)
        BaseTrainer.select(trainer, "lbfgs")
        return trainer

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, object] | None = None,
        verbose: bool = True,
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        if params is not None:
            self.set_params(params)
        self.verbose = verbose

    def message(self, message: str) -> None:
        """Receives each line of the log. An exception raised here ends the training."""
        if self.verbose:
            print(message, end="")

    def append(
        self, xseq: Iterable[Any] | ItemSequence, yseq: Iterable[str | bytes], group: int = 0
    ) -> None:
        """Copies a sequence and its labels. `train` can hold one group out."""
        self._data.append(xseq, yseq, int(group))

    def clear(self) -> None:
        """Drops the sequences."""
        self._data = TrainingData()

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Chooses the algorithm, and resets every parameter."""
        name = algorithm.lower()
        try:
            defaults = core.crfsuite_values(name if type == "crf1d" else "", {})
        except InputError:
            raise ValueError(f"Bad arguments: algorithm={name!r}, type={type!r}") from None
        self._algorithm, self._values = name, defaults

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(self._values)

    def set(self, name: str | bytes, value: object) -> None:
        """Sets a parameter. As in CRFsuite, text that is no number counts as 0."""
        key = os.fsdecode(name)
        if key not in self._values:
            raise ValueError(f"Parameter not found: {key} = {_text(value)}")
        self._values[key] = core.crfsuite_values(self._algorithm, {key: _text(value)})[key]

    def set_params(self, params: Mapping[str, object]) -> None:
        """Sets several parameters."""
        for name, value in params.items():
            self.set(name, value)

    def get(self, name: str | bytes) -> Value:
        """A parameter's value, to six decimals."""
        key = os.fsdecode(name)
        if key not in self._values:
            raise ValueError(f"Parameter not found: {key} = ")
        value = self._values[key]
        if isinstance(value, float) or key == "calibration.samples":
            return round(float(value), 6)
        return value

    def get_params(self) -> dict[str, Value]:
        """Every parameter's value."""
        return {name: self.get(name) for name in self.params()}

    def help(self, name: str) -> str:
        """What a parameter means."""
        if name not in self._values:
            raise ValueError(f"Parameter not found: {name}")
        return core.crfsuite_help(self._algorithm, name)

    def train(self, model: str | bytes | os.PathLike[str], holdout: int = -1) -> None:
        """Trains on all but the group `holdout`, and writes a CRFsuite model unless given ""."""
        path = os.fsdecode(model)
        if path:
            core.check_writable(path)
        self._before_train()
        settings = {name: _text(value) for name, value in self._values.items()}
        with self._data as data:
            has_trained = core.crfsuite_train(
                self._algorithm, settings, data.corpus, data.groups, holdout, path, self.message
            )
        if not has_trained:
            message = "there are no sequences to train on, so no model was written"
            warnings.warn(message, SuiteiWarning, stacklevel=2)

    def _before_train(self) -> None:
        pass


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


class Trainer(BaseTrainer):
    """A trainer that parses its log into `logparser` and, if verbose, calls the `on_` hooks.

    Each hook receives the log since the previous one, and by default prints it.
    """

    logparser: TrainLogParser | None = None

    def _before_train(self) -> None:
        self.logparser = TrainLogParser()

    def message(self, message: str) -> None:
        parser = self.logparser = self.logparser or TrainLogParser()
        event = parser.feed(message)
        if event is None or not self.verbose:
            return
        extras: dict[str, tuple[object]] = {
            "featgen_progress": (parser.featgen_percent,),
            "iteration": (parser.last_iteration,),
        }
        getattr(self, f"on_{event}")(parser.last_log, *extras.get(event, ()))

    def on_start(self, log: str) -> None:
        """Training has begun."""
        print(log, end="")

    def on_featgen_progress(self, log: str, percent: int) -> None:
        """The progress bar of feature generation has moved."""
        print(log, end="")

    def on_featgen_end(self, log: str) -> None:
        """The features are known."""
        print(log, end="")

    def on_prepared(self, log: str) -> None:
        """The first iteration is about to be reported."""
        print(log, end="")

    def on_prepare_error(self, log: str) -> None:
        """The optimiser stopped before its first iteration."""
        print(log, end="")

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        """An iteration has ended; `info` holds its figures."""
        print(log, end="")

    def on_optimization_end(self, log: str) -> None:
        """The model is about to be written."""
        print(log, end="")

    def on_end(self, log: str) -> None:
        """The model has been written."""
        print(log, end="")
