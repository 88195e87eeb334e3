"""Turns CRFsuite's training log into events and figures."""

import re
from fractions import Fraction
from typing import Any, NamedTuple


class LabelScore(NamedTuple):
    """A label's counts on the holdout data. The ratios are None if all three counts are 0."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


_FIGURES = {
    "Loss": ("loss", float),
    "Feature norm": ("feature_norm", float),
    "Error norm": ("error_norm", float),
    "Active features": ("active_features", int),
    "Line search trials": ("linesearch_trials", int),
    "Line search step": ("linesearch_step", float),
    "Seconds required for this iteration": ("time", float),
}
_ACCURACIES = {"Item accuracy": "item_accuracy", "Instance accuracy": "instance_accuracy"}
_PROGRESS_MARKS = {".", *map(str, range(11))}
_HEADING = re.compile(r"\*+ (?:Iteration|Epoch) #(\d+) \*+$")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_LABEL_SCORE = re.compile(r"    (.*): \(([\d, ]+)\) \(([\d.*, ]+)\)$", re.DOTALL)


class TrainLogParser:
    """Feed it the log piece by piece.

    Attributes:
        log: Every piece so far.
        events: For each event its name, and the range of `log` that led up to it.
        iterations: A dict of figures for each iteration; `last_iteration` is the latest.
    """

    def __init__(self) -> None:
        self.state: str | None = None
        self.log: list[str] = []
        self.events: list[tuple[str, int, int]] = []
        self.iterations: list[dict[str, Any]] = []
        self.last_iteration: dict[str, Any] | None = None
        # The bar's first mark stands for 0%.
        self.featgen_percent = -2
        self.featgen_num_features: int | None = None
        self.featgen_seconds: float | None = None
        self.training_seconds: float | None = None
        self.storing_seconds: float | None = None

    @property
    def last_log(self) -> str:
        """The text that led up to the latest event."""
        _, begin, end = self.events[-1]
        return "".join(self.log[begin:end])

    def feed(self, line: str) -> str | None:
        """Returns the name of the event that this piece completes, if any."""
        self.log.append(line)
        event = self._advance(line)
        if event is not None:
            # These two are only recognised by the first line of what follows them.
            overshoot = int(event in ("prepared", "optimization_end"))
            begin = self.events[-1][2] if self.events else 0
            self.events.append((event, begin, len(self.log) - overshoot))
        return event

    def _advance(self, line: str) -> str | None:
        name, _, rest = line.partition(": ")
        match self.state:
            case None | "STARTING":
                self.state = "FEATGEN" if line.startswith("Feature generation") else "STARTING"
                return None if self.events else "start"
            case "FEATGEN" if line in _PROGRESS_MARKS:
                self.featgen_percent += 2
                return "featgen_progress"
            case "FEATGEN" if name == "Number of features":
                self.featgen_num_features = int(rest)
            case "FEATGEN" if name == "Seconds required":
                self.featgen_seconds = float(rest)
                self.state = "AFTER_FEATGEN"
                return "featgen_end"
            case "AFTER_FEATGEN" | "AFTER_ITERATION" if heading := _HEADING.match(line):
                self.last_iteration = {"num": int(heading[1]), "scores": {}}
                self.iterations.append(self.last_iteration)
                self.state = "ITERATION"
                return "prepared" if len(self.iterations) == 1 else None
            case "AFTER_FEATGEN" if "terminated with error" in line:
                self.state = "AFTER_ITERATION"
                return "prepare_error"
            case "ITERATION" if line == "\n":
                self.state = "AFTER_ITERATION"
                return "iteration"
            case "ITERATION":
                _record(self.iterations[-1], line)
            case "AFTER_ITERATION" if name == "Total seconds required for training":
                self.training_seconds = float(rest)
            case "AFTER_ITERATION" if line.startswith("Storing the model"):
                self.state = "STORING"
                return "optimization_end"
            case "STORING" if name == "Seconds required":
                self.storing_seconds = float(rest)
            case "STORING" if line == "\n":
                return "end"
        return None


def _record(iteration: dict[str, Any], line: str) -> None:
    name, _, rest = line.partition(": ")
    if score := _LABEL_SCORE.match(line):
        counts = [int(count) for count in score[2].split(",")]
        ratios = [float(ratio) for ratio in _NUMBER.findall(score[3])]
        if ratios or not any(counts):
            shown = ratios if ratios else (None, None, None)
            iteration["scores"][score[1]] = LabelScore._make([*counts, *shown])
    elif name in _FIGURES:
        key, kind = _FIGURES[name]
        iteration[key] = kind(rest)
    elif name in _ACCURACIES:
        right, total = map(int, _NUMBER.findall(rest)[:2])
        share = iteration[_ACCURACIES[name]] = Fraction(right, total or 1)
        iteration[_ACCURACIES[name] + "_float"] = float(share)
    elif name == "Macro-average precision, recall, F1":
        keys = ("avg_precision", "avg_recall", "avg_f1")
        iteration.update(zip(keys, map(float, _NUMBER.findall(rest)), strict=False))
