"""A spaCy component: `nlp.add_pipe("suitei", config={"model": path})`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans, minibatch

from suitei import CRF, Tagger
from suitei.exceptions import NotFittedError

_FILE_NAME = "model.suitei"
# The attribute of a token that each field of CoNLL-U stands for.
_ATTRIBUTES = {"upos": "pos", "xpos": "tag", "feats": "morph"}


class Component:
    """Sets `doc.ents`, or for other labels each token's `pos_`, `morph` or `tag_`.

    A model trained on raw text reads `doc.text`, and its entities grow to whole tokens of spaCy's.
    Any other reads spaCy's tokens. Entities that the document has already are kept unless
    `overwrite` is set. Each new one has `span._.probability`.
    """

    def __init__(self, model: str | None, overwrite: bool, params: dict[str, Any]) -> None:
        self._path, self._overwrite, self._params = model, overwrite, params
        self._loaded: Tagger | None = None

    @property
    def tagger(self) -> Tagger:
        """Opened late, since a saved pipeline brings its own copy of the model."""
        if self._loaded is None:
            if self._path is None:
                raise NotFittedError('no model is named\nhint: add config={"model": path}')
            self._loaded = Tagger.load(self._path, **self._params)
        return self._loaded

    @property
    def labels(self) -> tuple[str, ...]:
        """The types of entity, or else the tags."""
        # spaCy asks while it loads a pipeline, before the pipeline's own copy of the model is read.
        if self._loaded is None and not Path(self._path or "").is_file():
            return ()
        if self._attribute() != "ents":
            return tuple(sorted(self.tagger.labels))
        return tuple(
            sorted({label[2:] for label in self.tagger.labels if label[1:2] in ("-", "_")})
        )

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """What `nlp.evaluate` reports: `ents_f` and its kin, or the accuracy of the tags."""
        attribute = self._attribute()
        if attribute == "ents":
            return dict(get_ner_prf(examples))
        getter = {"getter": lambda token, _: token.morph.key} if attribute == "morph" else {}
        return dict(Scorer.score_token_attr(examples, attribute, **getter))

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        model = self.tagger.crf._model
        for batch in minibatch(docs, batch_size):
            if (attribute := self._attribute()) != "ents":
                self._set_tags(batch, attribute)
            else:
                find = (
                    self._entities_of_text if model.template.reads_text else self._entities_of_words
                )
                for doc, spans in zip(batch, find(batch), strict=True):
                    self._set_entities(doc, spans)
            yield from batch

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        self.tagger.save(Path(path, _FILE_NAME))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        self._loaded = Tagger.load(Path(path, _FILE_NAME), **self._params)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return self.tagger.crf.to_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        self._loaded = Tagger(CRF.from_bytes(data, **self._params))
        return self

    def _attribute(self) -> str:
        model = self.tagger.crf._model
        field = model.metadata.get("label_field", "xpos")
        return "ents" if model.marks_entities else _ATTRIBUTES[field]

    def _entities_of_text(self, docs: list[Doc]) -> Iterator[list[tuple[Span, float]]]:
        for doc, tagged in zip(docs, self.tagger.pipe(doc.text for doc in docs), strict=True):
            yield [
                (
                    doc.char_span(e.start_char, e.end_char, e.type, alignment_mode="expand"),
                    e.probability,
                )
                for e in tagged.entities
            ]

    def _entities_of_words(self, docs: list[Doc]) -> Iterator[list[tuple[Span, float]]]:
        words = list(map(_words, docs))
        found = self.tagger.crf.predict_entities([[word.text for word in row] for row in words])
        for doc, row, entities in zip(docs, words, found, strict=True):
            yield [
                (Span(doc, row[e.begin].i, row[e.end - 1].i + 1, e.type), e.probability)
                for e in entities
            ]

    def _set_entities(self, doc: Doc, found: list[tuple[Span, float]]) -> None:
        kept = [] if self._overwrite else list(doc.ents)
        taken = {token.i for span in kept for token in span}
        new = [(span, p) for span, p in found if taken.isdisjoint(range(span.start, span.end))]
        for span, probability in new:
            span._.probability = probability
        doc.ents = kept + filter_spans(span for span, _ in new)

    def _set_tags(self, docs: list[Doc], attribute: str) -> None:
        words = list(map(_words, docs))
        found = self.tagger.crf.predict([[word.text for word in row] for row in words])
        for row, labels in zip(words, found, strict=True):
            for word, label in zip(row, labels, strict=True):
                if attribute == "morph":
                    word.set_morph(label)
                else:
                    setattr(word, f"{attribute}_", label)


def _words(doc: Doc) -> list[Any]:
    return [token for token in doc if not token.is_space]


def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    overwrite: bool,
    recall_bias: float | None,
    threads: int,
) -> Component:
    if not Span.has_extension("probability"):
        Span.set_extension("probability", default=None)
    return Component(model, overwrite, {"recall_bias": recall_bias, "threads": threads})


Language.factory(
    "suitei",
    default_config={"model": None, "overwrite": False, "recall_bias": None, "threads": 1},
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
    func=make_component,
)
