"""Linear regression by maximum likelihood, MAP or full Bayes."""

from suitei.regression.choice import Candidate, Comparison, compare, plot
from suitei.regression.estimator import Regression
from suitei.regression.files import CsvFile
from suitei.regression.results import (
    Check,
    Contrast,
    Contrasts,
    Curve,
    Draws,
    GroupEffects,
    Prediction,
    Summary,
    TermTest,
)

__all__ = [
    "Candidate",
    "Check",
    "Comparison",
    "Contrast",
    "Contrasts",
    "CsvFile",
    "Curve",
    "Draws",
    "GroupEffects",
    "Prediction",
    "Regression",
    "Summary",
    "TermTest",
    "compare",
    "plot",
]
