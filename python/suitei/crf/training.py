"""From an estimator's parameters to the core's trainer, and its reports on the way back."""

import itertools
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suitei._core import crf as core
from suitei.exceptions import ConvergenceWarning, InvalidArgument, SuiteiWarning
from suitei.metrics import Evaluation


@dataclass(frozen=True)
class Progress:
    """The state of a fit after one iteration."""

    stage: str
    """Either "optimize" or, in the second stage of a Bayes fit, "sample"."""
    iteration: int
    objective: float
    gradient_norm: float
    weight_norm: float
    features: int
    active_features: int
    evaluations: int
    step: float
    seconds: float
    dev: Evaluation | None

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> "Progress":
        fields["dev"] = fields["dev"] and Evaluation._from_fields(fields["dev"])
        return cls(**fields)

    def __str__(self) -> str:
        step = "sampling step" if self.stage == "sample" else "iteration"
        text = f"{step} {self.iteration}: objective {self.objective:.6g}"
        if self.dev is not None:
            text += f", dev accuracy {self.dev.token_accuracy:.4f}"
        return f"{text}, {self.seconds:.1f} s"


class SamplerDiagnostics(NamedTuple):
    """How well the chain of a Bayes fit mixed. `r_hat` is near 1 once it has settled."""

    steps: int
    step_size: float
    r_hat: float
    effective_draws: float


def set_options(options: object, values: Mapping[str, Any]) -> None:
    """Copies the values that are not None into one of the core's option structs."""
    for name, value in values.items():
        if not hasattr(options, name):
            known = ", ".join(key for key in dir(options) if not key.startswith("_"))
            raise InvalidArgument(f"unknown option {name!r}\nhint: choose from {known}")
        if value is not None:
            try:
                setattr(options, name, value)
            except TypeError:
                raise InvalidArgument(f"{name} cannot be {value!r}") from None


def load_template(template: str | os.PathLike[str]) -> core.Template:
    if isinstance(template, str):
        if template.lower() in ("builtin", "none"):
            return core.Template(template.lower(), "")
        if re.search(r"\n|%[A-Za-z]\[|^B$", template):
            return core.Template.parse(template)
    elif not isinstance(template, os.PathLike):
        raise InvalidArgument(f"template must be text or a path, not {template!r}")
    return core.Template.load(template)


def choose_template(X: Iterable[Any]) -> tuple[core.Template, Iterable[Any]]:
    """The built-in features if the first token has columns, and `X` as if it were unread."""
    rest = iter(X)
    seen = []
    has_columns = False
    for sequence in rest:
        if isinstance(sequence, str | bytes | dict) or not isinstance(sequence, Iterable):
            seen.append(sequence)  # The conversion says what is wrong with it.
            break
        seen.append(tokens := list(sequence))
        if tokens:
            fields = tokens[0] if isinstance(tokens[0], list | tuple | np.ndarray) else tokens[:1]
            has_columns = any(isinstance(field, str | bytes) for field in fields)
            break
    return load_template("builtin" if has_columns else "none"), itertools.chain(seen, rest)


def warn_of(result: core.TrainResult, stacklevel: int, limit_is_meant: bool = False) -> None:
    for message in result.warnings:
        if not re.search("converge|separable|sampler", message):
            warnings.warn(message, SuiteiWarning, stacklevel=stacklevel + 1)
        elif not (limit_is_meant and result.stop_reason == "max_iterations"):
            warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)
