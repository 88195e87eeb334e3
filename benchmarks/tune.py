"""`crf tune` on chunk against a grid of c2 fitted from zero, with a tenth of it as dev set."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import machine, print_table, suitei, workload
from held_out import FORMAT, evaluate, sequences, write_sequences

GRID = [0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 3, 10]
METHODS = ["grid", "log-loss", "entity-f1"]


def rows(scratch: Path, methods: list[str]) -> Iterator[list[object]]:
    chunk = sequences("chunk")
    train = write_sequences(scratch / "train", (s for i, s in enumerate(chunk) if i % 10 != 9))
    dev = write_sequences(scratch / "dev", chunk[9::10])
    model = scratch / "model.suitei"
    for method in methods:
        if method == "grid":
            seconds = 0.0
            losses = {}
            for c2 in GRID:
                seconds += suitei("crf", "train", train, *FORMAT, "--c2", c2, "-o", model).seconds
                losses[c2] = evaluate(model, dev)["log_loss"]
            loss, c2 = min((loss, c2) for c2, loss in losses.items())
            yield ["grid, fits alone", len(GRID), 0, c2, f"{loss:.4f}", "", f"{seconds:.1f}"]
            continue
        tuned = suitei("crf", "tune", train, "--dev", dev, *FORMAT, "--metric", method, "-o", model)
        best = tuned.json["best"]
        yield [
            f"tune for {method}",
            len(tuned.json["trials"]),
            best["c1"],
            best["c2"],
            f"{best['log_loss']:.4f}",
            f"{100 * evaluate(model, workload('chunk', 'test'))['entity_f1']:.2f}",
            f"{tuned.seconds:.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    methods = parser.parse_args().methods
    print(machine(), end="\n\n")
    header = ["Method", "Trials", "c1", "c2", "Dev log loss", "Test entity F1", "Seconds"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(Path(scratch), methods))


if __name__ == "__main__":
    main()
