"""Readers for the files that the command line takes. Any of them may be gzip."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from suitei._core import crf as core


@dataclass(repr=False)
class Dataset:
    """The sequences of a file. It unpacks as `X, y`."""

    X: list[list[Any]] = field(default_factory=list)
    y: list[list[Any]] = field(default_factory=list)
    """For each token a label, None if it is unknown, or a tuple of candidates."""
    allowed: list[list[Any]] = field(default_factory=list)
    """For each token the labels that it may take, or None for any."""
    sample_weight: list[float] = field(default_factory=list)

    def __iter__(self) -> Iterator[list[list[Any]]]:
        return iter((self.X, self.y))

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.X)} sequences, {sum(map(len, self.X))} tokens>"


def read_columns(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    labelled: bool = True,
    unknown_label: str | None = None,
    label_separator: str | None = None,
    allowed_column: int | None = None,
) -> Dataset:
    """Reads a token from each line, with its label last; a blank line ends a sequence.

    A token is a string if it has one column, and otherwise a tuple of strings.

    Args:
        encoding: Such as "cp932"; UTF-8 by default.
        labelled: False if the last column is no label.
        unknown_label: A label written like this becomes None.
        label_separator: Splits a label into candidates, as "|" does in "NOUN|VERB".
        allowed_column: The column, from 0, that lists the labels which the token may take.
    """
    options = core.ReadOptions(
        format="columns",
        encoding=encoding,
        unknown_label=unknown_label,
        label_separator=label_separator,
        allowed_column=allowed_column,
    )
    options.labelled = bool(labelled)
    return _collect(path, options)


def read_conllu(
    path: str | os.PathLike[str], *, label_field: str = "upos", encoding: str | None = None
) -> Dataset:
    """Reads the words of a CoNLL-U file, labelled by the field "upos", "xpos" or "feats"."""
    return _collect(
        path, core.ReadOptions(format="conllu", encoding=encoding, label_field=label_field)
    )


def read_crfsuite(
    path: str | os.PathLike[str], *, encoding: str | None = None, unknown_label: str | None = None
) -> Dataset:
    """Reads CRFsuite's attribute file. A token is a dict from attribute to value."""
    return _collect(
        path, core.ReadOptions(format="crfsuite", encoding=encoding, unknown_label=unknown_label)
    )


def _collect(path: str | os.PathLike[str], options: core.ReadOptions) -> Dataset:
    data = Dataset()
    reader = core.Reader(path, options)
    while batch := reader.read():
        for tokens, labels, allowed, weight in batch:
            data.X.append(tokens)
            data.y.append(labels)
            data.allowed.append(allowed)
            data.sample_weight.append(weight)
    return data
