"""The labels that cross-validation doubts."""

from typing import Any, NamedTuple

from suitei._core import crf as core
from suitei._display import Html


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
        fields: Any = audit.fields()
        super().__init__(Doubt(**doubt) for doubt in fields["doubts"])
        self.found: int = fields["found"]
        self.page = Html(audit.html())
        self._text = audit.text()

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str:
        return self.page._repr_html_()
