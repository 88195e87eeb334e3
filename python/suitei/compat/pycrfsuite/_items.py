from collections.abc import Iterable
from typing import Any

from suitei._core import crf as core


class ItemSequence(core.Sequence):
    """A sequence's features, converted once and held compactly.

    An item is a list of names, or a dict. In a dict, `{"k": 0.5}` and `{"k": True}` give `k` that
    value; `{"k": "v"}` gives `k:v`; and a dict, list, set or vector gives its own, each after `k:`.
    """

    def __init__(self, pyseq: Iterable[Any] | core.Sequence) -> None:
        super().__init__(pyseq, crfsuite=True)

    def items(self) -> list[dict[str, float]]:
        """For each item, a dict from attribute to value."""
        return [dict(pairs) for pairs in self._pairs()]

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"

    def __getstate__(self) -> tuple[list[list[dict[str, float]]]]:
        # A dict for each attribute keeps the repeats, which add up in scoring.
        return ([[{name: value} for name, value in pairs] for pairs in self._pairs()],)

    def __setstate__(self, state: tuple[list[list[dict[str, float]]]]) -> None:
        super().__init__(state[0], crfsuite=False)
