"""scikit-learn's BaseEstimator, or suitei's own where scikit-learn is not installed."""

import importlib.util
from typing import TYPE_CHECKING

if not TYPE_CHECKING and importlib.util.find_spec("sklearn") is not None:
    from sklearn.base import BaseEstimator
else:
    from suitei._estimator import Estimator as BaseEstimator

__all__ = ["BaseEstimator"]
