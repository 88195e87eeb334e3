"""Helpers for lists of label sequences."""

from collections.abc import Iterable
from typing import TypeVar

_T = TypeVar("_T")


def flatten(y: Iterable[Iterable[_T]]) -> list[_T]:
    """All the sequences' labels in one list."""
    return [label for labels in y for label in labels]
