"""What suitei raises and warns of. File and memory failures are OSError and MemoryError."""

import os
import sys
import traceback
import warnings
from pathlib import Path

__all__ = [
    "ConvergenceWarning",
    "Error",
    "InputError",
    "InputTypeError",
    "InvalidArgument",
    "NotFittedError",
    "SuiteiWarning",
]


class Error(Exception):
    """The base of suitei's own exceptions."""


class InvalidArgument(Error, ValueError):
    """An option or argument is out of range."""


class InputError(Error, ValueError):
    """Data, a template, a formula or a model is malformed."""


class InputTypeError(InputError, TypeError):
    """A value in the data has a type that cannot be used."""


class NotFittedError(Error, ValueError, AttributeError):
    """The estimator has no model yet. If scikit-learn is loaded, its NotFittedError catches it."""


class SuiteiWarning(UserWarning):
    """The work was done, but its result may not be what was meant."""


class ConvergenceWarning(SuiteiWarning):
    """A fit stopped before it converged."""


def _warn(message: str, category: type[SuiteiWarning] = SuiteiWarning) -> None:
    """Blames the nearest caller outside this package."""
    package = f"{Path(__file__).parent}{os.sep}"
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    depth = next((depth for depth, file in enumerate(files) if not file.startswith(package)), 0)
    warnings.warn(message, category, stacklevel=depth + 1)
