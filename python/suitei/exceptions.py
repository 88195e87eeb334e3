"""What suitei raises and warns of. File and memory failures are OSError and MemoryError."""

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
