"""Linear regression by maximum likelihood, MAP or full Bayes."""

from suitei.regression.choice import Candidate, Comparison, compare, plot
from suitei.regression.estimator import Regression
from suitei.regression.files import CsvFile
from suitei.regression.results import Draws, Prediction, Summary

__all__ = [
    "Candidate",
    "Comparison",
    "CsvFile",
    "Draws",
    "Prediction",
    "Regression",
    "Summary",
    "compare",
    "plot",
]
