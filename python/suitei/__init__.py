"""Linear regression and linear-chain CRFs by maximum likelihood, MAP or full Bayes."""

from suitei._core import simd_target
from suitei._core import version as __version__
from suitei.exceptions import (
    ConvergenceWarning,
    Error,
    InputError,
    InvalidArgument,
    NotFittedError,
    SuiteiWarning,
)

__all__ = [
    "ConvergenceWarning",
    "Error",
    "InputError",
    "InvalidArgument",
    "NotFittedError",
    "SuiteiWarning",
    "__version__",
    "simd_target",
]
