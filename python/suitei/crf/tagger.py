"""Raw text in, entities out."""

import contextlib
import csv
import itertools
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from suitei._core import crf as core
from suitei._display import Html
from suitei._estimator import described
from suitei.crf.audit import Audit
from suitei.crf.document import Document, Token
from suitei.crf.estimator import CRF
from suitei.crf.training import Monitor
from suitei.exceptions import InvalidArgument
from suitei.metrics import Evaluation

Annotations: TypeAlias = str | os.PathLike[str] | Iterable[Any]


class Tagger:
    """Cuts text into tokens as its model was trained to, and labels them.

    Wherever it takes annotations, they are a path, a list of paths, or a list of records such as
    `{"text": "Ada left", "spans": [{"start": 0, "end": 3, "label": "PER"}]}`, in any shape that a
    file may have. With `format="fields"` they may be a data frame.

    Keywords are those of `CRF`, and for reading `format`, `encoding`, `label_field`,
    `label_names` and the like. One tagger may serve many threads.
    """

    def __init__(self, crf: CRF, user_dictionary: str | os.PathLike[str] | None = None) -> None:
        """Takes the present model and decoding parameters of a fitted `CRF`."""
        self.crf = CRF(**crf.get_params())
        self.crf._model = model = crf._fitted_model()
        self.crf._sources = crf._sources
        if model.template.syntax == "none":
            raise InvalidArgument(
                "the model has no template, so it cannot read text\n"
                "hint: give CRF.predict the attributes that it was trained on"
            )
        self.labels: list[str] = model.labels
        # A pickle reads the file again, perhaps from another folder.
        self._user_dictionary = user_dictionary and Path(user_dictionary).absolute()
        self._model = self.crf._model_to_save()
        if user_dictionary is not None:
            encoding = crf.lexicon_encoding or ""
            self._model = core.with_user_dictionary(self._model, user_dictionary, encoding)
        self._core = core.TextTagger(self._model, crf._decoding())

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        user_dictionary: str | os.PathLike[str] | None = None,
        **params: Any,
    ) -> "Tagger":
        """Opens a model, or a MeCab dictionary's folder.

        `params` are those of `CRF`, such as `recall_bias` and `threads`.
        """
        return cls(CRF.load(path, **params), user_dictionary)

    @classmethod
    def train(cls, data: Annotations, *, dev: Annotations | None = None, **params: Any) -> "Tagger":
        """Does what `suitei crf train` does."""
        crf, job = _estimator_and_job(params)
        with _as_files(data) as paths, _as_files(dev) as dev_paths, Monitor(crf.verbose) as monitor:
            job.set_files(paths, dev_paths)
            return cls(crf._adopt(job.train(monitor), job, monitor))

    @staticmethod
    def audit(data: Annotations, *, folds: int = 5, top: int = 100, **params: Any) -> Audit:
        """Finds likely mistakes in the labels by cross-validation, like `suitei crf audit`."""
        crf, job = _estimator_and_job(params)
        with _as_files(data) as paths:
            job.set_files(paths, [])
            return crf._audit(job, folds, top)

    def __call__(self, text: str, *, nbest: int = 0) -> Document:
        """With `nbest`, the document also lists so many of its likeliest labellings."""
        return self._tag([text], nbest)[0]

    def pipe(
        self, texts: Iterable[str], *, batch_size: int = 1000, nbest: int = 0
    ) -> Iterator[Document]:
        """A document for each text, in order, with each batch tagged on `threads`."""
        if isinstance(texts, str) or batch_size < 1:
            raise InvalidArgument(
                "pipe takes several texts and a positive batch_size\n"
                "hint: for one text, call the tagger"
            )
        rest = iter(texts)
        batches = iter(lambda: list(itertools.islice(rest, batch_size)), [])
        return itertools.chain.from_iterable(self._tag(batch, nbest) for batch in batches)

    def parse(self, text: str) -> dict[str, list[str]]:
        """The texts of each type of entity, in order. A type that is not found is left out."""
        return self._core.parse(_utf8(text))

    def fields(self, token: Token) -> list[str] | None:
        """All those of the dictionary's entry for a token, or None if it has none."""
        return next(csv.reader([token._entry])) if token._entry else None

    def evaluate(self, data: Annotations, *, from_text: bool = False, **reading: Any) -> Evaluation:
        """Scores one file or list of records. Entities are compared by character range.

        `from_text` also joins each sequence's words, and scores the words and tags found there.
        """
        return Evaluation._from_fields(self._evaluation(data, reading, from_text).fields())

    def report(self, data: Annotations, *, title: str = "Evaluation", **reading: Any) -> Html:
        """The evaluation as a page, with the errors in their text."""
        return Html(self._evaluation(data, reading).html(title))

    def save(self, path: str | os.PathLike[str], *, max_size: int | str | None = None) -> None:
        """As `CRF.save`."""
        self.crf.save(path, max_size=max_size)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.crf, self._user_dictionary)

    def __repr__(self) -> str:
        return f"<Tagger with {len(self.labels)} labels>"

    def _tag(self, texts: list[str], nbest: int) -> list[Document]:
        if nbest < 0:
            raise InvalidArgument(f"nbest must not be negative, not {nbest}")
        # Over a dictionary the probabilities take most of the time, so they wait until read.
        weigh = self._weigh if self._core.has_word_lattice else None
        threads = self.crf._threads() if len(texts) > 1 else 1
        tagged = self._core.tag(list(map(_utf8, texts)), threads, nbest, weigh is None)
        marks_entities = self.crf._model.marks_entities
        return [
            Document(text, one, self.labels, marks_entities, weigh)
            for text, one in zip(texts, tagged, strict=True)
        ]

    def _weigh(self, text: str) -> core.DocumentPrediction:
        return self._core.tag([_utf8(text)], 1, 0, True)[0]

    def _evaluation(
        self, data: Annotations, keywords: Mapping[str, Any], from_text: bool = False
    ) -> core.Evaluation:
        reading = core.ReadOptions(**keywords)
        reading.threads = self.crf._threads()
        with _as_files(data) as paths:
            if len(paths) != 1:
                raise InvalidArgument(f"scoring takes one file, not {len(paths)}")
            return self._core.evaluate(paths[0], reading, bool(from_text))


def _utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"a text must be a str, not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError:  # Half an emoji still takes one offset.
        return re.sub("[\ud800-\udfff]", "\ufffd", text).encode()


def _estimator_and_job(params: dict[str, Any]) -> tuple[CRF, core.TrainingJob]:
    reading = {name: params.pop(name, None) for name in described(core.ReadOptions)}
    crf = CRF(**params)
    return crf, crf._job(**reading)


@contextlib.contextmanager
def _as_files(data: Any) -> Iterator[list[Path]]:
    """Records become a file, so that the core's one reader decides what they mean."""
    if data is None:
        yield []
        return
    if hasattr(data, "to_dicts"):  # polars
        data = data.to_dicts()
    elif hasattr(data, "columns") and hasattr(data, "to_dict"):  # pandas
        data = data.astype(object).where(data.notna(), None).to_dict("records")
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        yield [Path(item) for item in items]
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records.jsonl")
        encode = json.JSONEncoder(default=_without_numpy).encode
        path.write_text("".join(encode(record) + "\n" for record in items), "ascii")
        yield [path]


def _without_numpy(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a record cannot hold a {type(value).__name__}, as JSON has none")
