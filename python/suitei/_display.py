"""What users see while a fit runs and in notebooks."""

import html
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from suitei._core import lay_out_table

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

    def update(self, text: str, *, is_minor: bool = False) -> None:
        """Minor updates get a line of their own only now and then."""
        if self._verbose and (not is_minor or time.monotonic() >= self._due):
            self._due = time.monotonic() + self._DELAY_SECONDS
            print(text, file=sys.stderr, flush=True)
        elif self._live and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._INTERVAL_SECONDS
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(text)

    def __enter__(self: _P) -> _P:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def clear(self) -> None:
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
    """Rows of text and then numbers, which a terminal aligns and a notebook shows as HTML."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | int | float]]

    def __repr__(self) -> str:
        return self._laid_out(as_html=False).rstrip("\n")

    def _repr_html_(self) -> str:
        return self._laid_out(as_html=True)

    def _laid_out(self, *, as_html: bool) -> str:
        text_columns = sum(isinstance(cell, str) for cell in (self.rows or [self.header])[0])
        cells = [
            [f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in (self.header, *self.rows)
        ]
        return lay_out_table(self.caption, cells, text_columns, as_html)
