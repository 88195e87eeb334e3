"""Labelling by `crf rank` against labelling at random, at equal tokens labelled.

Each run starts from the same random tokens of a pool and doubles them four times. Whatever chose
the sequences, a default MAP model is fitted to them and scored.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import machine, print_table, suitei
from held_out import FORMAT, evaluate, sequences, write_sequences

POOL_TOKENS = 50_000
BUDGETS = [1000, 2000, 4000, 8000, 16_000]
STRATEGIES = ["random", "map", "bayes"]


def take(items: list[str], tokens: int) -> tuple[list[str], list[str]]:
    """Splits off the first items, cutting the last short so that they have exactly `tokens`."""
    taken: list[str] = []
    while tokens > 0:
        lines = items[len(taken)].split("\n")[:tokens]
        taken.append("\n".join(lines))
        tokens -= len(lines)
    return taken, items[len(taken) :]


def accuracies(
    pool: list[str], test: Path, strategy: str, seed: int, scratch: Path
) -> Iterator[float]:
    model = scratch / "model.suitei"
    labelled: list[str] = []
    for spent, budget in zip([0, *BUDGETS], BUDGETS, strict=False):
        if labelled and strategy == "bayes":
            sampler = ("--estimate", "bayes", "--draws", 20, "--sampler-steps", 400, "--seed", seed)
            suitei("crf", "train", scratch / "train", *FORMAT, *sampler, "-o", model)
        if labelled and strategy != "random":
            ranking = suitei("crf", "rank", model, write_sequences(scratch / "pool", pool), *FORMAT)
            pool = [pool[json.loads(line)["sequence"]] for line in ranking.stdout.split("\n")[:-1]]
        chosen, pool = take(pool, budget - spent)
        labelled += chosen
        suitei("crf", "train", write_sequences(scratch / "train", labelled), *FORMAT, "-o", model)
        yield 100 * evaluate(model, test)["token_accuracy"]


def rows(name: str, seeds: int, scratch: Path) -> Iterator[list[object]]:
    train = sequences(name)
    test = write_sequences(scratch / "test", sequences(name, "test")[:1000])
    pools = [take(random.Random(s).sample(train, len(train)), POOL_TOKENS)[0] for s in range(seeds)]
    for strategy in STRATEGIES:
        runs = [list(accuracies(pools[s], test, strategy, s, scratch)) for s in range(seeds)]
        cells = [
            f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}"
            for scores in zip(*runs, strict=True)
        ]
        yield [name, strategy, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=["chunk", "recipes"])
    parser.add_argument("--seeds", type=int, default=3, help="at least 2")
    arguments = parser.parse_args()
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Workload", "Chosen by", *(f"{budget:,} tokens" for budget in BUDGETS)],
            (
                row
                for name in arguments.workloads
                for row in rows(name, arguments.seeds, Path(scratch))
            ),
        )


if __name__ == "__main__":
    main()
