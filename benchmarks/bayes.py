"""Bayes against MAP on small training sets: accuracy, log loss, calibration and time."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import machine, print_table, suitei
from held_out import FORMAT, evaluate, sequences, write_sequences

# Workload, training sequences and c2.
SETTINGS = [
    ("chunk", 1000, 1),
    ("chunk", 1000, 0.1),
    ("recipes", 1500, 0.1),
    ("pos-en", 1000, 0.03),
]


def rows(scratch: Path, seed: int) -> Iterator[list[object]]:
    model = scratch / "model.suitei"
    for name, count, c2 in SETTINGS:
        train = write_sequences(scratch / "train", sequences(name)[:count])
        test = write_sequences(scratch / "test", sequences(name, "test")[:1000])
        options = (*FORMAT, "--transitions", "all", "--c2", c2, "--seed", seed, "-o", model)
        for estimate, repeats in (("map", 3), ("bayes", 1)):
            fit = suitei("crf", "train", train, *options, "--estimate", estimate, repeats=repeats)
            scores = evaluate(model, test, "--decoder", "marginal")
            sampler = fit.json.get("sampler")
            yield [
                f"{name}, {c2}",
                estimate,
                f"{100 * scores['token_accuracy']:.2f}",
                f"{scores['log_loss']:.3f}",
                f"{scores['calibration_error']:.4f}",
                f"{fit.seconds:.2f}",
                f"{sampler['r_hat']:.2f}" if sampler else "",
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    print(machine(), end="\n\n")
    header = ["Workload, c2", "Estimate", "Accuracy %", "Log loss", "Calibration error"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table([*header, "Seconds", "R-hat"], rows(Path(scratch), seed))


if __name__ == "__main__":
    main()
