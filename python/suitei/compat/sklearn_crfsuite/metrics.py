"""scikit-learn's metrics over the tokens of all sequences. See `suitei.metrics` for entities."""

import importlib
from collections.abc import Iterable
from typing import Any, TypeAlias

from suitei.compat.sklearn_crfsuite.utils import flatten

_Labels: TypeAlias = Iterable[Iterable[Any]]


def _flat(name: str, y_true: _Labels, y_pred: _Labels, /, **kwargs: Any) -> Any:
    metric = getattr(importlib.import_module("sklearn.metrics"), name)
    return metric(flatten(y_true), flatten(y_pred), **kwargs)


def flat_accuracy_score(y_true: _Labels, y_pred: _Labels) -> Any:
    """The share of tokens with the right label."""
    return _flat("accuracy_score", y_true, y_pred)


def flat_precision_score(y_true: _Labels, y_pred: _Labels, **kwargs: Any) -> Any:
    """`sklearn.metrics.precision_score` over tokens."""
    return _flat("precision_score", y_true, y_pred, **kwargs)


def flat_recall_score(y_true: _Labels, y_pred: _Labels, **kwargs: Any) -> Any:
    """`sklearn.metrics.recall_score` over tokens."""
    return _flat("recall_score", y_true, y_pred, **kwargs)


def flat_f1_score(y_true: _Labels, y_pred: _Labels, **kwargs: Any) -> Any:
    """`sklearn.metrics.f1_score` over tokens."""
    return _flat("f1_score", y_true, y_pred, **kwargs)


def flat_fbeta_score(y_true: _Labels, y_pred: _Labels, beta: float, **kwargs: Any) -> Any:
    """`sklearn.metrics.fbeta_score` over tokens."""
    return _flat("fbeta_score", y_true, y_pred, beta=beta, **kwargs)


def flat_classification_report(
    y_true: _Labels, y_pred: _Labels, labels: Iterable[Any] | None = None, **kwargs: Any
) -> Any:
    """`sklearn.metrics.classification_report` over tokens."""
    return _flat("classification_report", y_true, y_pred, labels=labels, **kwargs)


def sequence_accuracy_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of sequences with every label right; 0 if there are none."""
    right = [list(true) == list(predicted) for true, predicted in zip(y_true, y_pred, strict=True)]
    return sum(right) / len(right) if right else 0
