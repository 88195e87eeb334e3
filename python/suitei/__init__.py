"""Linear regression and linear-chain CRFs by maximum likelihood, MAP or full Bayes."""

from suitei import compat, lattice, metrics, regression
from suitei._core import simd_target
from suitei._core import version as __version__
from suitei.crf import CRF, Tagger, read_columns, read_conllu, read_crfsuite
from suitei.exceptions import (
    ConvergenceWarning,
    Error,
    InputError,
    InvalidArgument,
    NotFittedError,
    SuiteiWarning,
)
from suitei.regression import Classifier, Regression

__all__ = [
    "CRF",
    "Classifier",
    "ConvergenceWarning",
    "Error",
    "InputError",
    "InvalidArgument",
    "NotFittedError",
    "Regression",
    "SuiteiWarning",
    "Tagger",
    "__version__",
    "compat",
    "lattice",
    "metrics",
    "read_columns",
    "read_conllu",
    "read_crfsuite",
    "regression",
    "simd_target",
]
