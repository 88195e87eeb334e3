import contextlib
import math
import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from suitei._core import crf as core
from suitei.compat.pycrfsuite._dumpparser import CRFsuiteDumpParser, ParsedDump
from suitei.compat.pycrfsuite._items import ItemSequence
from suitei.exceptions import InputError, InvalidArgument

_T = TypeVar("_T", bound="Tagger")


class _Current:
    """The sequence that was set, and its marginals once they have been asked for."""

    __slots__ = ("marginals", "prediction")

    def __init__(self, prediction: core.Prediction) -> None:
        self.prediction = prediction
        self.marginals: list[list[float]] | None = None


class OpenModel:
    """A CRFsuite model in memory, with a current sequence for each thread."""

    def __init__(self, data: bytes, name: str) -> None:
        if not data.startswith(b"lCRF"):
            raise InputError(f"Invalid model file {name!r}: it is not a CRFsuite model")
        self.model = core.Model.from_bytes(data, name)
        self.tagger = core.Tagger(self.model, core.TaggerOptions(), crfsuite=True)
        self.label_ids = {label: index for index, label in enumerate(self.model.labels)}
        self.size = len(data)
        self.header_dump = core.crfsuite_header_dump(data)
        self._latest = _Current(self.tagger.predict((), None))
        self._own = threading.local()

    def set(self, xseq: Iterable[Any] | ItemSequence) -> _Current:
        self._own.current = self._latest = current = _Current(self.tagger.predict(xseq, None))
        return current

    def current(self) -> _Current:
        """This thread's sequence, or if it has set none, the latest of any thread."""
        return getattr(self._own, "current", self._latest)

    def label_id(self, label: str | bytes) -> int:
        name = label.decode("utf-8", "surrogateescape") if isinstance(label, bytes) else label
        if not isinstance(name, str):
            raise TypeError(f"expected a string as a label, found {label!r}")
        if name not in self.label_ids:
            raise RuntimeError(f"Failed to convert into label identifier: {name}")
        return self.label_ids[name]

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return OpenModel, (self.model.to_bytes(crfsuite=True), "model")


class Tagger:
    """Labels sequences with a CRFsuite model. It can be pickled and shared between threads."""

    _open: OpenModel | None = None

    def open(self: _T, name: str | bytes | os.PathLike[str]) -> "contextlib.closing[_T]":
        """Reads a model file. The result can be used in a `with` statement."""
        path = os.fsdecode(name)
        self._open = OpenModel(Path(path).read_bytes(), path)
        return contextlib.closing(self)

    def open_inmemory(self: _T, value: bytes) -> "contextlib.closing[_T]":
        """The same as `open`, from the contents of a file."""
        self._open = OpenModel(bytes(memoryview(value)), "<bytes>")
        return contextlib.closing(self)

    def close(self) -> None:
        """Lets go of the model."""
        self._open = None

    def labels(self) -> list[str]:
        """The model's labels, in order of their ids."""
        return list(self._opened().label_ids)

    def set(self, xseq: Iterable[Any] | ItemSequence) -> None:
        """Makes this the current sequence."""
        self._opened().set(xseq)

    def tag(self, xseq: Iterable[Any] | ItemSequence | None = None) -> list[str]:
        """The most probable labels of the current sequence, which `xseq` becomes if given."""
        opened = self._opened()
        return (opened.current() if xseq is None else opened.set(xseq)).prediction.labels()

    def probability(self, yseq: Iterable[str | bytes]) -> float:
        """The probability of these labels for the current sequence."""
        return math.exp(self.log_probability(yseq))

    def log_probability(self, yseq: Iterable[str | bytes]) -> float:
        """Its logarithm, which does not underflow on long sequences. Only suitei has it."""
        opened = self._opened()
        prediction = opened.current().prediction
        labels = list(yseq)
        if len(prediction) == 0:
            return -math.inf
        if len(labels) != len(prediction):
            raise InvalidArgument(
                "The numbers of items and labels differ: "
                f"|x| = {len(prediction)}, |y| = {len(labels)}"
            )
        for label in labels:
            opened.label_id(label)
        return prediction.log_probability(labels)

    def marginal(self, y: str | bytes, pos: int) -> float:
        """The probability of label `y` at position `pos` of the current sequence."""
        opened = self._opened()
        current = opened.current()
        if current.marginals is None:
            current.marginals = current.prediction.marginals().tolist()
        rows = current.marginals
        if not rows:
            return 0.0
        if not 0 <= pos < len(rows):
            raise InvalidArgument(f"The position {pos} is out of range for {len(rows)} items")
        return rows[pos][opened.label_id(y)]

    def info(self) -> ParsedDump:
        """The model's header, labels, attributes and weights."""
        opened = self._opened(RuntimeError)
        model = opened.model
        parser = CRFsuiteDumpParser()
        for line in opened.header_dump.splitlines():
            parser.feed(line)
        # Names may hold line breaks and arrows, so they are not parsed back from the text.
        info = parser.result
        info.labels = {name: str(index) for name, index in opened.label_ids.items()}
        info.attributes = {name: str(index) for index, name in enumerate(model.attributes())}
        for attribute, previous, label, weight, *_ in model.features(range(model.feature_count)):
            if attribute is not None:
                info.state_features[attribute, label] = round(weight, 6)
            elif previous is not None:
                info.transitions[previous, label] = round(weight, 6)
        return info

    def dump(self, filename: str | bytes | os.PathLike[str] | None = None) -> None:
        """Writes the same as text, by default to standard output."""
        opened = self._opened(RuntimeError)
        text = opened.header_dump.encode() + core.crfsuite_weights_dump(opened.model)
        if filename is None:
            sys.stdout.write(text.decode("utf-8", "backslashreplace"))
        else:
            Path(os.fsdecode(filename)).write_bytes(text)

    def _opened(self, error: type[Exception] = ValueError) -> OpenModel:
        opened = self._open
        if opened is None:
            raise error("The tagger is not opened" if error is ValueError else "Tagger is closed")
        return opened
