"""What a model believes about one sequence."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suitei._core import crf as core
from suitei.exceptions import InvalidArgument


class Labelling(NamedTuple):
    """A label for each token."""

    labels: list[str]
    log_probability: float

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


class Entity(NamedTuple):
    """The tokens `[begin:end]`, and the probability of an entity with that type and bounds."""

    type: str
    begin: int
    end: int
    probability: float


class Uncertainty(NamedTuple):
    """The entropy of a token's label in nats, and the part that more data would remove."""

    total: float
    reducible: float
    """0 unless the model is Bayes."""


class _Weight(NamedTuple):
    attribute: str | None
    previous_label: str | None
    label: str
    weight: float


class Feature(_Weight):
    """One weight. A plain transition has no attribute, and a state feature no previous label.

    The built-in features keep two weights for a label such as B-LOC. `ends_entity` marks the one
    for an entity's last token, and `previous_ends_entity` does so for the previous label.
    """

    ends_entity = False
    previous_ends_entity = False

    @classmethod
    def _from_row(cls, row: tuple[Any, ...]) -> "Feature":
        feature = cls(*row[:4])
        if row[4] or row[5]:
            feature.ends_entity, feature.previous_ends_entity = row[4:]
        return feature


class Contribution(NamedTuple):
    """A feature's part in a labelling's score: `value` times its weight."""

    token: int
    feature: Feature
    value: float
    score: float


class Prediction:
    """The distribution over the labellings of one sequence, from `CRF.analyze`.

    Everything is conditional on the constraints, and for a Bayes model averaged over its draws.
    Where `labels` is optional, it stands for the predicted ones.
    """

    _source: tuple[Any, ...]

    def __init__(self, prediction: core.Prediction, model: core.Model) -> None:
        self._prediction = prediction
        self._model = model

    def __reduce__(self) -> tuple[Any, ...]:
        return _analyze_again, self._source

    def __len__(self) -> int:
        return len(self._prediction)

    def __repr__(self) -> str:
        return f"<Prediction {self.labels}, probability {self.probability():.4g}>"

    @property
    def labels(self) -> list[str]:
        """The labels that the decoder chooses."""
        return self._prediction.labels()

    @property
    def marginals(self) -> NDArray[np.float64]:
        """Probabilities with a row for each token and a column for each of `CRF.classes_`."""
        return self._prediction.marginals()

    @property
    def confidence(self) -> NDArray[np.float64]:
        """The marginal probability of each predicted label."""
        column = {label: index for index, label in enumerate(self._model.labels)}
        return self.marginals[range(len(self)), [column[label] for label in self.labels]]

    @property
    def uncertainty(self) -> list[Uncertainty]:
        """One for each token."""
        return [Uncertainty(*parts) for parts in self._prediction.uncertainty()]

    @property
    def log_partition(self) -> float:
        """log Z: a labelling's probability is exp(score - log Z), under the mean weights."""
        return self._prediction.log_partition()

    def nbest(self, count: int) -> list[Labelling]:
        """The most probable labellings, best first; fewer than `count` if they run out."""
        return [Labelling(*path) for path in self._prediction.nbest(_natural("count", count))]

    def sample(self, count: int = 1, *, seed: int = 0) -> list[Labelling]:
        """Independent random labellings."""
        paths = self._prediction.sample(_natural("count", count), _natural("seed", seed))
        return [Labelling(*path) for path in paths]

    def log_probability(self, labels: Iterable[str] | None = None) -> float:
        """Finite however long the sequence, unless the constraints forbid the labels."""
        return self._prediction.log_probability(self._or_predicted(labels))

    def probability(self, labels: Iterable[str] | None = None) -> float:
        """That every one of the labels is right."""
        return math.exp(self.log_probability(labels))

    def span_probability(self, begin: int, labels: Iterable[str]) -> float:
        """That the tokens from `begin` on have these labels, whatever the others have."""
        return self._prediction.span_probability(_natural("begin", begin), labels)

    def entities(self, labels: Iterable[str] | None = None) -> list[Entity]:
        """The entities that the labels mark, each with its exact probability."""
        return [Entity(*span) for span in self._prediction.entities(self._or_predicted(labels))]

    def score(self, labels: Iterable[str] | None = None) -> float:
        """The sum of the weights that the labels fire."""
        return self._prediction.score(self._or_predicted(labels))

    def explain(self, labels: Iterable[str] | None = None) -> list[Contribution]:
        """The features that the labels fire, token by token. They add up to `score(labels)`."""
        parts = self._prediction.explain(self._or_predicted(labels))
        features = self._model.features(index for _, index, _, _ in parts)
        return [
            Contribution(token, Feature._from_row(feature), value, score)
            for (token, _, value, score), feature in zip(parts, features, strict=True)
        ]

    def _or_predicted(self, labels: Iterable[str] | None) -> Iterable[str]:
        return self.labels if labels is None else labels


def _analyze_again(crf: Any, sequence: Iterable[Any], allowed: Iterable[Any] | None) -> Any:
    return crf.analyze(sequence, allowed=allowed)


def _natural(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**64:
        raise InvalidArgument(f"{name} must be from 0 to 2**64 - 1, not {value}")
    return value
