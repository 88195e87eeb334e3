"""Raw text with what a tagger found in it. Offsets index `text` as Python does."""

import bisect
import functools
import html
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from suitei._core import crf as core
from suitei.crf.prediction import Labelling


class Token(str):
    """A token's text, which knows its place and its label."""

    __slots__ = ("__dict__", "_document", "_index")
    _document: "Document"
    _index: int

    def __new__(cls, text: str) -> "Token":
        return super().__new__(cls, text)

    @property
    def start_char(self) -> int:
        return self._document.offsets[self._index][0]

    @property
    def end_char(self) -> int:
        return self._document.offsets[self._index][1]

    @property
    def label(self) -> str:
        return self._document.labels[self._index]

    @property
    def confidence(self) -> float:
        return self._document.confidence[self._index]

    @property
    def _entry(self) -> str:
        entries = self._document._entries
        return entries[self._index] if entries else ""

    @property
    def text(self) -> str:
        return str(self)

    @property
    def lemma(self) -> str | None:
        """The base form, if the model's dictionary gives one."""
        return core.lemma_of(self._entry) or None

    @property
    def reading(self) -> str | None:
        """The kana, if the model's dictionary gives them."""
        return core.reading_of(self._entry) or None


class Sentence(NamedTuple):
    """The characters `[start_char:end_char]`, and the tokens that start among them."""

    text: str
    start_char: int
    end_char: int
    tokens: list[Token]


class Analysis(Labelling):
    """A labelling that cuts the text its own way."""

    tokens: list[str]


class TextEntity(NamedTuple):
    """The characters `[start_char:end_char]`, which are the tokens `[begin:end]`."""

    text: str
    type: str
    start_char: int
    end_char: int
    begin: int
    end: int
    probability: float
    """That there is an entity of this type with exactly these bounds. It may be calibrated."""


class Document:
    """A tagged text. A notebook shows it with its entities, or else its labels, in place."""

    def __init__(
        self,
        text: str,
        tagged: core.DocumentPrediction,
        names: Sequence[str],
        marks_entities: bool,
        weigh: Callable[[str], core.DocumentPrediction] | None = None,
    ) -> None:
        """`weigh` tags a text with its confidence, if `tagged` was made without."""
        self._weigh = weigh
        self.text = text
        self.entities: list[TextEntity] = []
        for kind, start, end, begin, stop, probability in tagged.entities():
            self.entities.append(
                TextEntity(text[start:end], kind, start, end, begin, stop, probability)
            )
        self._tagged, self._names, self._marks_entities = tagged, names, marks_entities

    @functools.cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """The start and end of each token."""
        return self._tagged.offsets()

    @functools.cached_property
    def labels(self) -> list[str]:
        return list(map(self._names.__getitem__, self._tagged.labels))

    @functools.cached_property
    def confidence(self) -> list[float]:
        """The marginal probability of each label."""
        return (self._weigh(self.text) if self._weigh else self._tagged).confidence

    @functools.cached_property
    def nbest(self) -> list[Labelling]:
        """The likeliest labellings of the whole text, best first: as many as were asked for."""
        found: list[Labelling] = []
        for labels, log_probability, offsets in self._tagged.nbest():
            kind = Analysis if offsets else Labelling
            found.append(labelling := kind([self._names[y] for y in labels], log_probability))
            if isinstance(labelling, Analysis):
                labelling.tokens = [self.text[start:end] for start, end in offsets]
        return found

    @functools.cached_property
    def _entries(self) -> list[str]:
        return self._tagged.entries()

    @functools.cached_property
    def tokens(self) -> list[Token]:
        make, text = str.__new__, self.text
        tokens = [make(Token, text[start:end]) for start, end in self.offsets]
        for index, token in enumerate(tokens):
            token._document, token._index = self, index
        return tokens

    @functools.cached_property
    def sentences(self) -> list[Sentence]:
        """Each ends at a line break, or at a stop that is not inside brackets."""
        starts = [start for start, _ in self.offsets]
        return [
            Sentence(
                self.text[start:end],
                start,
                end,
                self.tokens[bisect.bisect_left(starts, start) : bisect.bisect_left(starts, end)],
            )
            for start, end in core.sentence_offsets(self.text.encode(errors="replace"))
        ]

    def to_spans(self) -> dict[str, Any]:
        """A record that Prodigy imports and `Tagger.train` reads."""
        spans = [
            {
                "start": start,
                "end": end,
                "text": self.text[start:end],
                "label": label,
                "score": score,
            }
            for start, end, label, score in self._marks()
        ]
        return {"text": self.text, "spans": spans}

    def _marks(self) -> list[tuple[int, int, str, float]]:
        if self._marks_entities:
            return [(e.start_char, e.end_char, e.type, e.probability) for e in self.entities]
        return [(t.start_char, t.end_char, t.label, t.confidence) for t in self.tokens]

    def __len__(self) -> int:
        return len(self.offsets)

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: getattr(self, name)
            for name in ("offsets", "labels", "confidence", "nbest", "_entries")
            if hasattr(self, name)
        }
        return state | {
            name: x for name, x in vars(self).items() if name not in ("_tagged", "_weigh")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Tokens are views of a document, so they are made again.
        vars(self).update(
            {"_entries": []} | {name: x for name, x in state.items() if name != "tokens"}
        )

    def __repr__(self) -> str:
        found = [f"{self.text[start:end]!r} {label}" for start, end, label, _ in self._marks()]
        shown = ", ".join(found[:10] + ["..."] * (len(found) > 10))
        return f"<Document of {len(self)} tokens: {shown or 'no entities'}>"

    def _repr_html_(self) -> str:
        parts, done = [], 0
        for start, end, label, probability in self._marks():
            if start < done:  # It is nested in the one before, or overlaps it.
                continue
            hue = zlib.crc32(label.encode(errors="replace")) % 360
            parts += [
                html.escape(self.text[done:start]),
                f'<mark title="probability {probability:.3f}" '
                'style="color: inherit; padding: .15em .3em; '
                f'border-radius: .3em; background: hsla({hue}, 70%, 55%, .3)">',
                html.escape(self.text[start:end]),
                ' <small style="font-weight: 600; opacity: .75">',
                f"{html.escape(label)}</small></mark>",
            ]
            done = end
        body = "".join(parts) + html.escape(self.text[done:])
        # The classes keep MathJax from reading dollar signs as formulas.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" dir="auto" '
            f'style="white-space: pre-wrap; line-height: 2">{body}</div>'
        )
