"""Where the sequences of a shard come from, in a form that can build it again."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import dask
import numpy as np
from distributed import Client, Future
from numpy.typing import NDArray

from suitei._core import crf as core
from suitei._core import distributed as steps
from suitei.crf.training import peek_at_columns
from suitei.dask._partitions import balance, located
from suitei.exceptions import InputError


class Loaded(NamedTuple):
    """A worker's shard, and what it held when it was read."""

    shard: steps.Shard
    extent: "Extent"


class Extent(NamedTuple):
    place: str
    tokens: int
    columns: int
    warnings: tuple[str, ...] = ()


class Source(Protocol):
    def split(self, workers: int) -> list[range]:
        """Runs of partitions. Keeping their order numbers the labels as one machine would."""

    def load(self, group: range, worker: str, threads: int) -> Future:
        """Of a `Loaded`, on that worker."""


def check_columns(extents: Iterable[Extent]) -> None:
    """Partitions with different columns would give one feature several meanings."""
    first, *others = [extent for extent in extents if extent.columns] or [Extent("", 0, 0)]
    for other in others:
        if other.columns != first.columns:
            raise InputError(
                f"{other.place}: a token has {other.columns} columns before its label, but in "
                f"{first.place} it has {first.columns}\nhint: give every token the same columns"
            )


class Files:
    """Each worker reads its own files."""

    def __init__(
        self, client: Client, paths: list[Path], template: core.Template, options: Mapping[str, Any]
    ) -> None:
        self.template = template
        self._client, self._paths, self._options = client, paths, options

    def split(self, workers: int) -> list[range]:
        return balance(self._client.submit(_sizes, self._paths, pure=False).result(), workers)

    def load(self, group: range, worker: str, threads: int) -> Future:
        paths = self._paths[group.start : group.stop]
        arguments = (self.template, paths, self._options, threads)
        return self._client.submit(_read_shard, *arguments, workers=[worker], pure=False)


def _sizes(paths: list[Path]) -> list[int]:
    return [path.stat().st_size for path in paths]


def _read_shard(
    template: core.Template, paths: list[Path], options: Mapping[str, Any], threads: int
) -> Loaded:
    reading = core.ReadOptions(**options)
    reading.threads = threads
    shard = steps.Shard(template)
    place = paths[0]
    warnings = []
    for path in paths:
        place = place if shard.tokens else path
        warnings += shard.read(path, reading)
    return Loaded(shard, Extent(str(place), shard.tokens, shard.columns, tuple(warnings)))


class Bag:
    """Partitions are encoded wherever Dask computes them, so that only the codes have to move."""

    def __init__(self, client: Client, bag: Any, template: core.Template) -> None:
        self._client, self.template = client, template
        encode = dask.delayed(_encode, pure=False)
        self._parts = [encode(self.template, part, i) for i, part in enumerate(bag.to_delayed())]
        self._computed: dict[int, Future] = {}

    def split(self, workers: int) -> list[range]:
        parts = self._client.compute(self._parts)
        extents = self._client.gather(self._client.map(extent_of, parts, pure=False))
        check_columns(extents)
        self._computed = dict(enumerate(parts))
        return balance([extent.tokens for extent in extents], workers)

    def load(self, group: range, worker: str, threads: int) -> Future:
        if group.start in self._computed:
            parts = [self._computed.pop(index) for index in group]
        else:
            parts = self._client.compute(self._parts[group.start : group.stop])
        return self._client.submit(_join_shard, self.template, *parts, workers=[worker], pure=False)


def has_columns(client: Client, bag: Any) -> bool:
    """Whether the first token of the bag has columns."""
    for index, partition in enumerate(bag.to_delayed()):
        found = client.compute(dask.delayed(_has_columns, pure=False)(partition, index)).result()
        if found is not None:
            return bool(found)
    return False


def extent_of(result: tuple[Any, Extent]) -> Extent:
    return result[1]


def _unzip(examples: Iterable[Any]) -> tuple[list[Any], list[Any], list[float]]:
    X, y, weights = [], [], []
    for index, example in enumerate(examples):
        if not isinstance(example, tuple | list) or len(example) not in (2, 3):
            raise InputError(
                f"sequence {index} is neither (tokens, labels) nor (tokens, labels, weight)"
            )
        X.append(example[0])
        y.append(example[1])
        weights.append(example[2] if len(example) == 3 else 1.0)
    return X, y, weights


def _has_columns(examples: Iterable[Any], index: int) -> bool | None:
    with located(f"partition {index}"):
        X, _, _ = _unzip(examples)
    return peek_at_columns(X)[0]


def _encode(
    template: core.Template, examples: Iterable[Any], index: int
) -> tuple[NDArray[np.uint8], Extent]:
    place = f"partition {index}"
    corpus = core.Corpus(template)
    with located(place):
        X, y, weights = _unzip(examples)
        corpus.extend(X, y, weights)
    packed, tokens, columns = steps.pack_corpus(corpus)
    return packed, Extent(place, tokens, columns)


def _join_shard(template: core.Template, *parts: tuple[NDArray[np.uint8], Extent]) -> Loaded:
    shard = steps.Shard(template)
    for packed, _ in parts:
        shard.append(packed)
    return Loaded(shard, Extent(parts[0][1].place, shard.tokens, shard.columns))
