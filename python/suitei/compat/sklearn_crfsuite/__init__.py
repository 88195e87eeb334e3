"""The interface of sklearn-crfsuite."""

from suitei.compat.sklearn_crfsuite import metrics
from suitei.compat.sklearn_crfsuite.estimator import CRF

__all__ = ["CRF", "metrics"]
