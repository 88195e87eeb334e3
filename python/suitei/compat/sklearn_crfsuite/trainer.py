"""The trainer that `CRF` uses by default."""

from typing import Any

from suitei.compat.pycrfsuite import Trainer
from suitei.compat.pycrfsuite._logparser import LabelScore


class LinePerIterationTrainer(Trainer):
    """Prints one line for each iteration, and the holdout's scores by label at the end."""

    def on_iteration(self, log: str, info: dict[str, Any]) -> None:
        line = f"Iter {info['num']:<3} time={info['time']:<5.2f} loss={info['loss']:<8.2f} "
        if "active_features" in info:
            line += f"active={info['active_features']:<5} "
        if "avg_precision" in info:
            line += (
                f"precision={info['avg_precision']:.3f}  recall={info['avg_recall']:.3f}  "
                f"F1={info['avg_f1']:.3f}  Acc(item/seq)={info['item_accuracy_float']:.3f} "
                f"{info['instance_accuracy_float']:.3f}  "
            )
        if "feature_norm" in info:
            line += f"feature_norm={info['feature_norm']:.2f}"
        print(line.rstrip())

    def on_optimization_end(self, log: str) -> None:
        last = self.logparser and self.logparser.last_iteration
        if last and last["scores"]:
            print(_score_table(last["scores"]))
        super().on_optimization_end(log)


def _score_table(scores: dict[str, LabelScore]) -> str:
    header = ["Label", "Precision", "Recall", "F1", "Support"]
    rows = []
    for label, score in sorted(scores.items()):
        ratios = (score.precision, score.recall, score.f1 or 0)
        rows.append([label, *("" if x is None else f"{x:.3f}" for x in ratios), str(score.ref)])
    widths = [max(len(name) + 2, *(len(row[i]) for row in rows)) for i, name in enumerate(header)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in (header, ["-" * width for width in widths], *rows)
    ]
    return "\n".join(["=" * len(lines[0]), *lines, "-" * len(lines[0])])
