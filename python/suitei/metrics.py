"""Scores for label sequences, by token, by sequence and by entity.

The `_score` functions take one list of labels for each sequence, and suit scikit-learn's
`make_scorer`. Entities follow IOB1, IOB2 or BIOES, and count only if type and bounds are exact.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeAlias

from suitei._core import crf as core
from suitei._display import Table
from suitei.exceptions import InputError

__all__ = [
    "Evaluation",
    "Score",
    "entity_f1_score",
    "entity_precision_score",
    "entity_recall_score",
    "evaluate",
    "sequence_accuracy_score",
    "token_accuracy_score",
]

_Labels: TypeAlias = Iterable[Iterable[str]]


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


class Score(NamedTuple):
    """Counts for one label or entity type. A ratio with nothing to divide by is 0."""

    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return _ratio(self.correct, self.predicted)

    @property
    def recall(self) -> float:
        return _ratio(self.correct, self.gold)

    @property
    def f1(self) -> float:
        return _ratio(2 * self.correct, self.predicted + self.gold)


@dataclass(frozen=True)
class Evaluation:
    """How well sequences were labelled. Print it for a table."""

    tokens: int
    correct_tokens: int
    sequences: int
    correct_sequences: int
    log_loss: float
    """The mean of -log of the gold label's marginal probability; NaN without a model."""
    calibration_error: float
    """The mean gap between confidence and accuracy over 15 equal bins; NaN without a model."""
    labels: dict[str, Score] = field(repr=False)
    entities: dict[str, Score] = field(repr=False)
    """By entity type; empty unless the labels mark entities."""
    confusions: dict[tuple[str, str], int] = field(repr=False)
    """Tokens by gold and predicted label."""
    entities_by_novelty: dict[str, Score] = field(default_factory=dict, repr=False)
    """For entities "seen" and "unseen" in training; empty if the model does not know."""
    entity_errors: dict[tuple[str, str | None], int] = field(default_factory=dict, repr=False)
    """By kind ("missed", "spurious", "boundary" or "type") and by "seen", "unseen" or None."""
    word_f1: float | None = field(default=None, repr=False)
    tagged_word_f1: float | None = field(default=None, repr=False)
    """With `word_f1`, None unless `Tagger.evaluate` was given `from_text`."""
    entity_calibration_error: float | None = field(default=None, repr=False)
    """The mean gap between probability and precision, over five equal bins of entities found."""
    entity_thresholds: list[dict[str, float]] = field(default_factory=list, repr=False)
    """Each has a "threshold" of probability, and the "predicted", "precision" and "recall"."""
    complete_sequences: int = field(default=0, repr=False)
    exact_sequences: int = field(default=0, repr=False)
    """Of the `complete_sequences`, whose entities are all known, those with all of them right."""

    @classmethod
    def _from_fields(cls, found: Any) -> "Evaluation":
        """From the keys of `crf eval --json`."""
        values: dict[str, Any] = {each.name: found.get(each.name) for each in fields(cls)}
        for key in ("labels", "entities", "entities_by_novelty"):
            values[key] = {
                name: Score._make(score[count] for count in Score._fields)
                for name, score in found[key].items()
            }
        values["confusions"] = {
            (gold, predicted): count
            for gold, row in found["confusions"].items()
            for predicted, count in row.items()
        }
        novelties = {name: name for name in found["entities_by_novelty"]} or {None: "all"}
        values["entity_errors"] = {
            (kind, novelty): counts[key]
            for kind, counts in found["entity_errors"].items()
            for novelty, key in novelties.items()
            if counts[key]
        }
        return cls(**values)

    @property
    def token_accuracy(self) -> float:
        return _ratio(self.correct_tokens, self.tokens)

    @property
    def sequence_accuracy(self) -> float:
        return _ratio(self.correct_sequences, self.sequences)

    @property
    def all_entities(self) -> Score | None:
        """All entity types together, or None if the labels mark no entities."""
        if not self.entities:
            return None
        return Score(*map(sum, zip(*self.entities.values(), strict=True)))

    @property
    def entity_f1(self) -> float | None:
        total = self.all_entities
        return None if total is None else total.f1

    def _table(self) -> Table:
        figures = {
            "token accuracy": self.token_accuracy,
            "sequence accuracy": self.sequence_accuracy,
            "entity F1": self.entity_f1,
            "word F1": self.word_f1,
            "tagged word F1": self.tagged_word_f1,
            "log loss": self.log_loss,
            "calibration error": self.calibration_error,
            "entity calibration error": self.entity_calibration_error,
        }
        known = [f"{name} {x:.4f}" for name, x in figures.items() if x is not None and x == x]
        return Table(
            ", ".join([f"{self.tokens} tokens", *known]),
            ["entity" if self.entities else "label", "precision", "recall", "F1", "gold"],
            [
                [name, score.precision, score.recall, score.f1, score.gold]
                for name, score in sorted((self.entities or self.labels).items())
            ],
        )

    def __str__(self) -> str:
        return str(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()


def evaluate(y_true: _Labels, y_pred: _Labels) -> Evaluation:
    """Compares labels from any tagger with the right ones."""
    return Evaluation._from_fields(core.compare_labels(y_true, y_pred).fields())


def token_accuracy_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of tokens with the right label."""
    return evaluate(y_true, y_pred).token_accuracy


def sequence_accuracy_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of sequences with every label right."""
    return evaluate(y_true, y_pred).sequence_accuracy


def entity_precision_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of predicted entities that are right."""
    return _all_entities(y_true, y_pred).precision


def entity_recall_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of true entities that were found."""
    return _all_entities(y_true, y_pred).recall


def entity_f1_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The harmonic mean of entity precision and recall, over all types together."""
    return _all_entities(y_true, y_pred).f1


def _all_entities(y_true: _Labels, y_pred: _Labels) -> Score:
    evaluation = evaluate(y_true, y_pred)
    if evaluation.all_entities is None and set(evaluation.labels) - {"O"}:
        raise InputError(
            "the labels mark no entities\nhint: entity scores need labels like B-PER, I-PER and O"
        )
    return evaluation.all_entities or Score(0, 0, 0)
