"""Listing, grouping and reducing partitions."""

import contextlib
import errno
import glob
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from suitei.exceptions import InputError, InputTypeError, InvalidArgument
from suitei.regression import CsvFile

_T = TypeVar("_T")

FAN_IN = 4
"""How many results one task of a reduction takes."""


def list_files(files: Any) -> list[Path]:
    """Expands a path, a directory, a glob pattern, or a list of those."""
    return [Path(file.path) for file in list_csv_files(files)]


def list_csv_files(files: Any) -> list[CsvFile]:
    """The same, where a `CsvFile` passes its options on to the files that it matches."""
    found = []
    for item in files if isinstance(files, list | tuple | Iterator) else [files]:
        if not isinstance(item, str | os.PathLike | CsvFile):
            raise InputTypeError(
                f"expected a Dask collection or paths, not {type(item).__name__}\n"
                "hint: for data in memory, the estimator's own methods need no cluster"
            )
        file = item if isinstance(item, CsvFile) else CsvFile(item)
        found += [replace(file, path=path) for path in _expand(os.fspath(file.path))]
    if not found:
        raise InvalidArgument("the list of files is empty")
    return found


def _expand(pattern: str) -> list[Path]:
    """The paths are absolute, since workers have working directories of their own."""
    if "://" in pattern:
        raise InvalidArgument(
            f"{pattern} is not a local path\nhint: read it with Dask, and pass the collection"
        )
    path = Path(pattern).expanduser()
    if path.is_dir():
        # Spark and others leave markers such as _SUCCESS beside the data.
        matches = [file for file in path.iterdir() if not file.name.startswith(("_", "."))]
    elif not path.exists() and any(mark in pattern for mark in "*?["):
        matches = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    else:
        return [path.absolute()]  # The workers may see it, though this machine does not.
    files = sorted(file.absolute() for file in matches if not file.is_dir())
    if not files or (path.is_dir() and len(files) < len(matches)):
        problem = "the directory has subdirectories; use a pattern" if files else "no file matches"
        raise FileNotFoundError(errno.ENOENT, problem, pattern)
    return files


def balance(sizes: Sequence[int], groups: int) -> list[range]:
    """At most `groups` runs of consecutive partitions, the largest as small as it can be."""
    ends = np.cumsum(sizes)

    def cut(limit: int) -> list[int]:
        cuts = [0]
        while cuts[-1] < len(sizes) and len(cuts) <= groups:
            before = ends[cuts[-1] - 1] if cuts[-1] else 0
            cuts.append(int(np.searchsorted(ends, before + limit, side="right")))
        return cuts

    low, high = max(sizes), int(ends[-1])
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if cut(middle)[-1] == len(sizes) else (middle + 1, high)
    return [range(begin, end) for begin, end in itertools.pairwise(cut(low))]


def reduce_tree(items: Sequence[_T], join: Callable[[Sequence[_T]], _T]) -> _T:
    """Joins neighbours, level by level."""
    level = list(items)
    while len(level) > 1:
        runs = [level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN)]
        level = [join(run) if len(run) > 1 else run[0] for run in runs]
    return level[0]


@contextlib.contextmanager
def located(place: str) -> Iterator[None]:
    """Makes sure that an error in the data says which partition it is in."""
    try:
        yield
    except (InputError, InvalidArgument) as error:
        if place in str(error):
            raise
        raise type(error)(f"{place}: {error}") from None
