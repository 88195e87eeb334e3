"""Writes CRFsuite's training log, which scripts and the log parser depend on."""

import time
from collections.abc import Callable

from suitei._core import crf as core
from suitei.compat.pycrfsuite._parameters import Algorithm, Value
from suitei.crf.training import Progress
from suitei.metrics import Evaluation

# The order and the names under which L-BFGS lists its parameters.
_LBFGS_NAMES = {
    "c1": "c1",
    "c2": "c2",
    "num_memories": "num_memories",
    "max_iterations": "max_iterations",
    "epsilon": "epsilon",
    "period": "stop",
    "delta": "delta",
    "linesearch": "linesearch",
    "max_linesearch": "linesearch.max_iterations",
}
# liblbfgs's status codes.
_ALREADY_OPTIMAL = 2
_LINE_SEARCH_FAILED = -998
_NO_FEATURES = -1020


class LogWriter:
    """Gives `emit` one line at a time, and the progress bar one mark at a time."""

    def __init__(
        self,
        emit: Callable[[str], object],
        algorithm: Algorithm,
        values: dict[str, Value],
        corpus: core.Corpus,
    ) -> None:
        self._emit = emit
        self._algorithm = algorithm
        self._values = values
        self._corpus = corpus
        self._history: list[Progress] = []

    def start(self, holdout: int) -> None:
        if holdout >= 0:
            self._write(f"Holdout group: {holdout + 1}", "")
        self._write("Feature generation", "type: CRF1d")
        self._write_parameters("feature.")

    def features(self, count: int, seconds: float) -> None:
        for step in range(51):
            self._emit("." if step % 5 else str(step // 5))
        self._write("", f"Number of features: {count}", f"Seconds required: {seconds:.3f}", "")
        self._write(self._algorithm.title)
        names = _LBFGS_NAMES if self._is("lbfgs") else {n: n for n in self._values if "." not in n}
        self._write(*(f"{shown}: {_text(self._values[name])}" for name, shown in names.items()), "")
        if self._is("sgd"):
            self._write("Calibrating the learning rate (eta)")
            self._write_parameters("calibration.")
            self._write("")

    def progress(self, now: Progress) -> None:
        if now.iteration == 0:
            self._history = [now]
            self.features(now.features, now.seconds)
            return
        seconds = now.seconds - self._history[-1].seconds
        self._history.append(now)
        self._write(
            f"***** {'Epoch' if self._is('sgd') else 'Iteration'} #{now.iteration} *****",
            f"Loss: {now.objective:f}",
            *self._details(now),
            f"Seconds required for this iteration: {seconds:.3f}",
            *(_evaluation_lines(now.dev) if now.dev else ()),
            "",
        )

    def stop(self, result: core.TrainResult | None) -> None:
        """`result` is None if there was nothing to train."""
        if result is None or result.features == 0:
            self._write(f"L-BFGS terminated with error code ({_NO_FEATURES})")
        elif self._is("lbfgs"):
            self._write(f"L-BFGS {self._lbfgs_outcome(result)}")
        elif self._is("sgd"):
            self._write(f"SGD {_outcome(result)}", f"Loss: {result.objective:f}")
        elif result.stop_reason == "converged":
            self._write("Terminated with the stopping criterion", "")
        self._write(
            f"Total seconds required for training: {result.seconds if result else 0:.3f}", ""
        )

    def store(self, result: core.TrainResult, save: Callable[[], None]) -> None:
        self._write("Storing the model")
        started = time.perf_counter()
        save()
        model, labels = result.model, len(result.model.labels)
        self._write(
            f"Number of active features: {model.feature_count} ({result.features})",
            f"Number of active attributes: {model.attribute_count} ({self._corpus.attributes})",
            f"Number of active labels: {labels} ({labels})",
            "Writing labels",
            "Writing attributes",
            "Writing feature references for transitions",
            "Writing feature references for attributes",
            f"Seconds required: {time.perf_counter() - started:.3f}",
            "",
        )

    def _details(self, now: Progress) -> list[str]:
        if self._is("sgd"):
            lines = [
                f"Feature L2-norm: {now.weight_norm:f}",
                f"Learning rate (eta): {now.step:f}",
                f"Total number of feature updates: {now.iteration * self._corpus.sequences}",
            ]
            period = int(self._values["period"])
            if 0 < period < now.iteration and now.objective > 0:
                ratio = self._history[-1 - period].objective / now.objective - 1
                lines.insert(0, f"Improvement ratio: {ratio:f}")
            return lines
        lines = [f"Feature norm: {now.weight_norm:f}"]
        if self._is("lbfgs"):
            lines += [
                f"Error norm: {now.gradient_norm:f}",
                f"Active features: {now.active_features}",
                f"Line search trials: {now.evaluations}",
                f"Line search step: {now.step:f}",
            ]
        return lines

    def _lbfgs_outcome(self, result: core.TrainResult) -> str:
        if result.stop_reason == "no_progress":
            return f"terminated with error code ({_LINE_SEARCH_FAILED})"
        last = self._history[-1]
        if last.iteration == 0:
            return f"terminated with error code ({_ALREADY_OPTIMAL})"
        if last.gradient_norm <= float(self._values["epsilon"]) * max(1, last.weight_norm):
            return "resulted in convergence"
        return _outcome(result)

    def _is(self, core_name: str) -> bool:
        return self._algorithm.core_name == core_name

    def _write_parameters(self, prefix: str) -> None:
        self._write(*(f"{n}: {_text(x)}" for n, x in self._values.items() if n.startswith(prefix)))

    def _write(self, *lines: str) -> None:
        for line in lines:
            self._emit(line + "\n")


def _text(value: Value) -> str:
    if isinstance(value, str):
        return value
    return f"{value:f}" if isinstance(value, float) else f"{value:d}"


def _outcome(result: core.TrainResult) -> str:
    if result.stop_reason in ("max_iterations", "cancelled"):
        return "terminated with the maximum number of iterations"
    return "terminated with the stopping criteria"


def _evaluation_lines(dev: Evaluation) -> list[str]:
    lines = ["Performance by label (#match, #model, #ref) (precision, recall, F1):"]
    totals = [0.0, 0.0, 0.0]
    for label, score in dev.labels.items():
        ratios = (score.precision, score.recall, score.f1)
        shown = ", ".join(f"{ratio:.4f}" if score.gold else "******" for ratio in ratios)
        lines.append(f"    {label}: ({score.correct}, {score.predicted}, {score.gold}) ({shown})")
        totals = [total + ratio for total, ratio in zip(totals, ratios, strict=True)]
    averages = ", ".join(f"{total / len(dev.labels):f}" for total in totals)
    return [
        *lines,
        f"Macro-average precision, recall, F1: ({averages})",
        f"Item accuracy: {dev.correct_tokens} / {dev.tokens} ({dev.token_accuracy:.4f})",
        f"Instance accuracy: {dev.correct_sequences} / {dev.sequences} "
        f"({dev.sequence_accuracy:.4f})",
    ]
