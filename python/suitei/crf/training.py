"""From an estimator's parameters to the core's trainer, and its reports on the way back."""

import itertools
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suitei._core import crf as core
from suitei._display import ProgressLine
from suitei.exceptions import ConvergenceWarning, InvalidArgument, SuiteiWarning, _warn
from suitei.metrics import Evaluation


@dataclass(frozen=True)
class Progress:
    """The state of a fit after one iteration."""

    stage: str
    """One of "optimize", "sample" (the second stage of a Bayes fit) and "tune" (a trial)."""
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


class Trial(NamedTuple):
    """One choice of penalties, scored on the held-out tokens of all folds together."""

    c1: float
    c2: float
    log_loss: float
    token_accuracy: float
    entity_f1: float | None
    iterations: int
    seconds: float


class Monitor(ProgressLine):
    """Receives the core's reports: shows them, keeps them and asks the user's callback."""

    def __init__(
        self, verbose: bool | None, callback: Callable[[Progress], bool | None] | None = None
    ) -> None:
        super().__init__(verbose)
        self._callback = callback
        self.history: list[Progress] = []
        self.trials: list[Trial] = []

    def on_progress(self, fields: dict[str, Any]) -> bool:
        progress = Progress._from_fields(fields)
        if progress.iteration == 0:
            return True
        if progress.stage != "tune":
            self.history.append(progress)
            self.update(str(progress))
        elif not self._verbose:
            self.update(f"trial {len(self.trials) + 1}, {progress}")
        verdict = self._callback(progress) if self._callback else None
        return verdict is None or bool(verdict)

    def on_trial(self, fields: tuple[Any, ...]) -> None:
        self.trials.append(trial := Trial(*fields))
        self.update(
            f"trial {len(self.trials)}: c1 {trial.c1:.3g}, c2 {trial.c2:.3g}, "
            f"log loss {trial.log_loss:.4f}, accuracy {trial.token_accuracy:.4f}"
        )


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


def warn_of(result: core.TrainResult, limit_is_meant: bool = False) -> None:
    for code, message, about_convergence in result.warnings:
        if not (limit_is_meant and code == "iteration_limit"):
            _warn(message, ConvergenceWarning if about_convergence else SuiteiWarning)
