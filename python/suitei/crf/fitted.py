"""Everything that a fitted CRF can do."""

import copy
import numbers
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from suitei._core import crf as core
from suitei._display import Html, Table
from suitei._estimator import Estimator
from suitei.crf.prediction import Entity, Feature, Prediction
from suitei.exceptions import InvalidArgument
from suitei.metrics import Evaluation

Sequences: TypeAlias = Iterable[Iterable[Any]]
_F = TypeVar("_F", bound="FittedCRF")


class RankedSequence(NamedTuple):
    """A sequence's position in the input, and the model's mean uncertainty over its tokens."""

    position: int
    priority: float


class _Labellings(list[list[str]]):
    """cross_val_predict joins the folds with np.concatenate, which refuses ragged lists."""

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.concatenate and all(isinstance(fold, _Labellings) for fold in args[0]):
            joined = [labels for fold in args[0] for labels in fold]
            if len(set(map(len, joined))) > 1:
                return np.fromiter(joined, dtype=object, count=len(joined))
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)


class FittedCRF(Estimator):
    """The half of `CRF` that only reads the model, and so may run on many threads at once."""

    forbidden_transitions: Collection[Sequence[str]] | None
    threads: int | None
    _model: core.Model
    _cached_tagger: tuple[object, core.Tagger] | None = None

    def predict(self, X: Sequences, *, allowed: Sequences | None = None) -> list[list[str]]:
        """A list of labels for each sequence.

        `allowed` has the shape of `X`, and gives each token a label that it must take, a
        collection of labels to choose from, or None.
        """
        return _Labellings(self._tagger().tag(X, allowed, self._threads()))

    def predict_proba(
        self, X: Sequences, *, allowed: Sequences | None = None
    ) -> list[NDArray[np.float64]]:
        """For each sequence, marginal probabilities: a row per token, a column per class."""
        return self._tagger().marginals(X, allowed, self._threads())

    def predict_marginals(
        self, X: Sequences, *, allowed: Sequences | None = None
    ) -> list[list[dict[str, float]]]:
        """The same as `predict_proba`, with a dict from label to probability for each token."""
        labels = self.classes_
        return [
            [dict(zip(labels, row, strict=True)) for row in marginals.tolist()]
            for marginals in self.predict_proba(X, allowed=allowed)
        ]

    def predict_entities(
        self, X: Sequences, *, allowed: Sequences | None = None
    ) -> list[list[Entity]]:
        """For each sequence, the predicted entities and the exact probability of each."""
        found = self._tagger().entities(X, allowed, self._threads())
        return [[Entity(*entity) for entity in entities] for entities in found]

    def analyze(
        self, sequence: Iterable[Any], *, allowed: Iterable[Any] | None = None
    ) -> Prediction:
        """One sequence's n-best list, samples, span probabilities, uncertainty and explanation."""
        if isinstance(sequence, Iterator):
            sequence = list(sequence)
        if isinstance(allowed, Iterator):
            allowed = list(allowed)
        prediction = Prediction(self._tagger().predict(sequence, allowed), self._model)
        prediction._source = (copy.copy(self), copy.copy(sequence), copy.copy(allowed))
        return prediction

    def rank(self, X: Sequences, *, allowed: Sequences | None = None) -> list[RankedSequence]:
        """The sequences in the order in which to label them, the most uncertain first."""
        priorities = self._tagger().priorities(X, allowed, self._threads())
        ranked = map(RankedSequence._make, enumerate(priorities))
        return sorted(ranked, key=lambda sequence: -sequence.priority)

    def evaluate(
        self, X: Sequences, y: Sequences, *, allowed: Sequences | None = None
    ) -> Evaluation:
        """Accuracy, entity scores, log loss and calibration. Unlabelled tokens do not count."""
        return Evaluation._from_fields(self._evaluation(X, y, allowed).fields())

    def score(self, X: Sequences, y: Sequences) -> float:
        """The share of tokens labelled rightly."""
        return self.evaluate(X, y).token_accuracy

    def report(
        self,
        X: Sequences,
        y: Sequences,
        *,
        allowed: Sequences | None = None,
        title: str = "Evaluation",
    ) -> Html:
        """The evaluation as one self-contained page, to show in a notebook or `.save(path)`."""
        return Html(self._evaluation(X, y, allowed).html(title))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        format: str = "suitei",
        max_size: int | str | None = None,
    ) -> None:
        """Writes the model in the format "suitei" or "crfsuite". A failure leaves `path` whole.

        With `max_size`, weights are rounded and the smallest dropped to fit in so many bytes,
        or in a size such as "2MB".
        """
        model = self._model_to_save()
        if isinstance(max_size, str):
            max_size = int(core.parse_bytes("max_size", max_size))
        if max_size is not None:
            if _is_crfsuite(format) or max_size < 1:
                raise InvalidArgument("max_size must be positive, and needs the format 'suitei'")
            model = model.within_size(int(max_size))
        model.save(path, _is_crfsuite(format), self._sources)

    def to_bytes(self, *, format: str = "suitei") -> bytes:
        """What `save` would write."""
        return self._model_to_save().to_bytes(_is_crfsuite(format))

    @property
    def classes_(self) -> list[str]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self._fitted_model().labels

    @property
    def metadata_(self) -> dict[str, str]:
        """Facts that the model file keeps about how it was made."""
        return self._fitted_model().metadata

    @property
    def features_(self) -> list[Feature]:
        """Every feature, in the order of `weights_`."""
        model = self._fitted_model()
        return list(map(Feature._from_row, model.features(range(model.feature_count))))

    @property
    def weights_(self) -> NDArray[np.float64]:
        """A copy of the weights; for a Bayes model, their posterior means."""
        return self._fitted_model().weights()

    @property
    def weight_draws_(self) -> NDArray[np.float64]:
        """The posterior of a Bayes model: a row for each feature and a column for each draw."""
        model = self._fitted_model()
        return model.draws(range(model.feature_count))

    @property
    def state_features_(self) -> dict[tuple[str, str], float]:
        """Weights by attribute and label; the larger, where `ends_entity` tells two apart."""
        weights: dict[tuple[str, str], float] = {}
        for attribute, previous, label, weight in self.features_:
            if attribute is not None and previous is None:
                weights[attribute, label] = max(weight, weights.get((attribute, label), weight))
        return weights

    @property
    def transition_features_(self) -> dict[tuple[str, str], float]:
        """The weights of plain transitions, by previous label and label.

        The built-in features may have several for a pair, by where the entity ends; this gives the
        largest.
        """
        plain = sorted((f for f in self.features_ if f.attribute is None), key=lambda f: f.weight)
        return {(f.previous_label or "", f.label): f.weight for f in plain}

    def weight_intervals(self, level: float = 0.95) -> NDArray[np.float64]:
        """For a Bayes model, each weight's central credible interval as a row of two."""
        if self._fitted_model().draw_count == 0:
            raise InvalidArgument('the model has no posterior\nhint: fit with estimate="bayes"')
        if not 0 < level < 1:
            raise InvalidArgument(f"level must be between 0 and 1, not {level}")
        return _central_intervals(self.weight_draws_, level)

    def with_weights(self: _F, weights: ArrayLike) -> _F:
        """A new estimator with these in place of `weights_`, and no posterior."""
        values = np.ascontiguousarray(weights, dtype=np.float64)
        if values.ndim != 1:
            raise InvalidArgument(f"weights must have one dimension, not the shape {values.shape}")
        edited = type(self)(**copy.deepcopy(self.get_params()))
        edited._model = self._fitted_model().with_weights(values)
        return edited

    def summary(self, top: int = 20) -> Table:
        """The model's size and strongest features, with 95% credible intervals if it is Bayes."""
        model = self._fitted_model()
        strongest = np.argsort(-np.abs(model.weights()), kind="stable")[: max(top, 0)].tolist()
        header = ["attribute", "previous label", "label", "weight"]
        rows: list[list[str | float]] = [
            [attribute or "", _marked(previous or "", previous_ends), _marked(label, ends), weight]
            for attribute, previous, label, weight, ends, previous_ends in model.features(strongest)
        ]
        if model.draw_count:
            header += ["2.5%", "97.5%"]
            intervals = _central_intervals(model.draws(strongest), 0.95)
            for row, interval in zip(rows, intervals, strict=True):
                row += interval.tolist()
        caption = (
            f"CRF ({model.estimate}): {len(model.labels)} labels, "
            f"{model.attribute_count} attributes, {model.feature_count} features"
        )
        return Table(caption, header, rows)

    def _evaluation(self, X: Sequences, y: Sequences, allowed: Sequences | None) -> core.Evaluation:
        if y is None:
            raise InvalidArgument("scoring needs y, a list of labels for each sequence")
        return self._tagger().evaluate(X, y, allowed, self._threads())

    def _fitted_model(self) -> core.Model:
        self._check_fitted()
        return self._model

    def _threads(self) -> int:
        """Both None and scikit-learn's -1 mean every core."""
        if not isinstance(self.threads, numbers.Integral | None):
            raise InvalidArgument(f"threads must be a whole number or None, not {self.threads!r}")
        return 0 if self.threads is None or self.threads == -1 else int(self.threads)

    def _forbidden(self) -> list[tuple[str, ...]]:
        pairs = () if self.forbidden_transitions is None else self.forbidden_transitions
        if not isinstance(pairs, Collection) or any(
            isinstance(p, str) or len(p) != 2 for p in pairs
        ):
            raise InvalidArgument("forbidden_transitions must be a list of pairs of labels")
        return [tuple(pair) for pair in pairs]

    def _decoding(self) -> core.TaggerOptions:
        options = core.TaggerOptions(**self._values_of(core.TaggerOptions))
        options.forbidden = self._forbidden()
        return options

    def _model_to_save(self) -> core.Model:
        return core.with_saved_options(self._fitted_model(), self._decoding())

    def _tagger(self) -> core.Tagger:
        """Made anew whenever the model or a decoding parameter has changed."""
        key = (self._fitted_model(), self._values_of(core.TaggerOptions), self._forbidden())
        cached = self._cached_tagger
        if cached is None or cached[0] != key:
            tagger = core.Tagger(self._model_to_save(), self._decoding())
            cached = self._cached_tagger = (key, tagger)
        return cached[1]


def _central_intervals(draws: NDArray[np.float64], level: float) -> NDArray[np.float64]:
    # The k-th of n draws has on average k / (n + 1) of the posterior below it.
    return np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=1, method="weibull").T


def _marked(label: str, ends_entity: bool) -> str:
    return f"{label} (last)" if ends_entity else label


def _is_crfsuite(format: str) -> bool:
    if format.lower() not in ("suitei", "crfsuite"):
        raise InvalidArgument(f"format must be 'suitei' or 'crfsuite', not {format!r}")
    return format.lower() == "crfsuite"
