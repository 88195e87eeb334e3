"""What users see while a fit runs and in notebooks."""

import html
import os
import sys
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

_P = TypeVar("_P", bound="ProgressLine")


class ProgressLine:
    """A line on standard error that each update replaces.

    With `verbose=None` it appears only in a terminal or notebook, once the work has taken two
    seconds, and is erased at the end. With `verbose=True` every update gets a line of its own.
    """

    _DELAY_SECONDS = 2.0
    _INTERVAL_SECONDS = 0.2

    def __init__(self, verbose: bool | None) -> None:
        self._verbose = verbose
        self._live = verbose is None and _is_interactive()
        self._due = time.monotonic() + self._DELAY_SECONDS
        self._width = 0

    def update(self, text: str) -> None:
        if self._verbose:
            print(text, file=sys.stderr, flush=True)
        elif self._live and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._INTERVAL_SECONDS
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(text)

    def __enter__(self: _P) -> _P:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Document(str):
    __slots__ = ()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the text to a file in UTF-8."""
        Path(path).write_text(self, encoding="utf-8")


class Svg(_Document):
    """The text of an SVG image, which a notebook draws."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


class Html(_Document):
    """The text of a whole HTML page, which a notebook shows in a frame."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox srcdoc="{html.escape(self)}" style="{style}"></iframe>'


@dataclass(frozen=True, repr=False)
class Table:
    """Rows under a caption: aligned text in a terminal, and HTML in a notebook."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]

    def _cells(self) -> list[list[tuple[str, bool]]]:
        """Each cell's text, and whether its column holds numbers."""
        numeric = [not isinstance(cell, str) for cell in (self.rows or [self.header])[0]]
        return [
            [(_cell_text(cell), right) for cell, right in zip(row, numeric, strict=True)]
            for row in (self.header, *self.rows)
        ]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(_width(text) for text, _ in column) for column in zip(*cells, strict=True)]
        lines = [self.caption]
        for row in cells:
            padded = []
            for (text, right), width in zip(row, widths, strict=True):
                gap = " " * (width - _width(text))
                padded.append(gap + text if right else text + gap)
            lines.append("  ".join(padded).rstrip())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [f"<table><caption>{html.escape(self.caption)}</caption>"]
        for index, row in enumerate(self._cells()):
            tag = "td" if index else "th"
            parts.append("<tr>")
            for text, right in row:
                side = "right" if right else "left"
                parts.append(f'<{tag} style="text-align: {side}">{html.escape(text)}</{tag}>')
            parts.append("</tr>")
        return "".join(parts) + "</table>"


def _cell_text(cell: str | int | float) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}"
    escaped = ("Cc", "Cs")
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in escaped else c for c in str(cell))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
