"""Linear and generalised linear regression by maximum likelihood, MAP or full Bayes."""

from suitei.regression.choice import Candidate, Comparison, compare, plot
from suitei.regression.classifier import Classifier
from suitei.regression.estimator import Regression
from suitei.regression.files import CsvFile
from suitei.regression.results import (
    Check,
    Contrast,
    Contrasts,
    Curve,
    Draws,
    Effect,
    Effects,
    Evaluation,
    GroupEffects,
    Prediction,
    Summary,
    TermTest,
)

__all__ = [
    "Candidate",
    "Check",
    "Classifier",
    "Comparison",
    "Contrast",
    "Contrasts",
    "CsvFile",
    "Curve",
    "Draws",
    "Effect",
    "Effects",
    "Evaluation",
    "GroupEffects",
    "Prediction",
    "Regression",
    "Summary",
    "TermTest",
    "compare",
    "plot",
]
