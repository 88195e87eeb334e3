"""The labels that cross-validation doubts."""

from typing import NamedTuple

from suitei._core import crf as core
from suitei._display import Html, Table


class Doubt(NamedTuple):
    """The tokens `[begin:end]` of a sequence, whose labels a model that never saw them disputes."""

    file: str
    line: int
    """With `file`, empty and 0 for data that came from no file."""
    sequence: int
    begin: int
    end: int
    text: str
    given: list[str]
    suggested: list[str]
    given_probability: float
    suggested_probability: float
    context: str


class Audit(list[Doubt]):
    """The doubts, surest first. Print it for a table; a notebook shows `page`."""

    def __init__(self, audit: core.Audit) -> None:
        super().__init__(map(Doubt._make, audit.doubts()))
        self.found = audit.found
        self.page = Html(audit.html())

    def __str__(self) -> str:
        rows: list[list[str | float]] = [
            [
                f"{doubt.file}:{doubt.line}" if doubt.line else f"sequence {doubt.sequence}",
                doubt.text,
                " ".join(doubt.given),
                " ".join(doubt.suggested),
                doubt.suggested_probability,
            ]
            for doubt in self
        ]
        header = ["place", "text", "given", "suggested", "probability"]
        return str(Table(f"The first {len(self)} of {self.found} doubts", header, rows))

    def _repr_html_(self) -> str:
        return self.page._repr_html_()
