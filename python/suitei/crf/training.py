"""What the core reports while it trains."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suitei._display import ProgressLine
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
        if progress.stage == "encode":
            self.update(f"encoded {progress.iteration} tokens", is_minor=True)
            return True
        if progress.stage == "segment":
            self.update(f"word boundaries: {progress}")
            return True
        if progress.stage != "tune":
            self.history.append(progress)
            self.update(str(progress))
        elif not self._verbose:
            self.update(f"trial {len(self.trials) + 1}, {progress}")
        verdict = self._callback(progress) if self._callback else None
        return verdict is None or bool(verdict)

    def on_trial(self, fields: dict[str, Any]) -> None:
        self.trials.append(trial := Trial(**fields))
        self.update(
            f"trial {len(self.trials)}: c1 {trial.c1:.3g}, c2 {trial.c2:.3g}, "
            f"log loss {trial.log_loss:.4f}, accuracy {trial.token_accuracy:.4f}"
        )


def peek_at_columns(X: Iterable[Any]) -> tuple[bool | None, Iterable[Any]]:
    """Whether the first token has columns (None without one), and `X` as if it were unread."""
    rest = iter(X)
    seen = []
    has_columns = None
    for sequence in rest:
        if isinstance(sequence, str | bytes | dict) or not isinstance(sequence, Iterable):
            seen.append(sequence)  # The conversion says what is wrong with it.
            has_columns = False
            break
        seen.append(tokens := list(sequence))
        if tokens:
            fields = tokens[0] if isinstance(tokens[0], list | tuple | np.ndarray) else tokens[:1]
            has_columns = any(isinstance(field, str | bytes) for field in fields)
            break
    return has_columns, itertools.chain(seen, rest)
