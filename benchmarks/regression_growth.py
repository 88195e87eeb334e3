"""How a default regression's time grows with its smooths, its factors and its crossed levels.

Times are of the whole process, on one thread. Each case also gives the growth of the dense
factorisation's operations, which is the cube of that of its columns.
"""

import argparse
import resource
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import PROGRAM, machine, print_table, run

Problem = tuple[pd.DataFrame, str, int]
"""A table, a formula, and the order of the dense matrix that its fit factorises."""


def smooths(count: int) -> Problem:
    random = np.random.default_rng(0)
    x = random.uniform(size=(5000, count))
    y = np.sin(x * random.uniform(1, 9, count)).sum(axis=1) + random.normal(size=len(x))
    table = pd.DataFrame(x).add_prefix("x")
    return table.assign(y=y), "y ~ " + " + ".join(f"s({name})" for name in table), 23 * count


def factors(count: int) -> Problem:
    random = np.random.default_rng(0)
    codes = random.integers(10, size=(20_000, count))
    effects = np.take_along_axis(random.normal(size=(10, count)), codes, axis=0)
    table = pd.DataFrame(np.array(list("abcdefghij"))[codes]).add_prefix("f")
    return table.assign(y=effects.sum(axis=1) + random.normal(size=len(codes))), "y ~ .", 9 * count


def crossed(levels: int) -> Problem:
    random = np.random.default_rng(0)
    a, b = random.integers(levels, size=(2, 20 * levels))
    x, noise = random.normal(size=(2, len(a)))
    y = x + random.normal(size=levels)[a] + random.normal(size=levels)[b] + noise
    return pd.DataFrame({"x": x, "a": a, "b": b, "y": y}), "y ~ x + (1 | a) + (1 | b)", levels


CASES: dict[str, tuple[Callable[[int], Problem], int, int]] = {
    "smooths": (smooths, 3, 30),
    "factors": (factors, 5, 50),
    "crossed": (crossed, 300, 3000),
}


def cpu_seconds(program: Path, data: Path, formula: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = spent()
    run(program, "regress", "fit", data, formula, "--threads", 1, keep_output=False)
    return spent() - start


def measure(case: str, program: Path, folder: Path, repeats: int) -> list[object]:
    make, *sizes = CASES[case]
    times, orders = [], []
    for size in sizes:
        table, formula, order = make(size)
        table.round(4).to_csv(folder / "table.csv", index=False)
        runs = (cpu_seconds(program, folder / "table.csv", formula) for _ in range(repeats))
        times.append(min(runs))
        orders.append(order)
    return [
        f"{case}, {sizes[0]} to {sizes[1]}",
        *(f"{seconds:.3f}" for seconds in times),
        f"{times[1] / times[0]:.0f}x",
        f"{(orders[1] / orders[0]) ** 3:.0f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--baseline", type=Path, help="another build, to time in the same run")
    arguments = parser.parse_args()
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        for program in filter(None, [PROGRAM, arguments.baseline]):
            print_table(
                [str(program), "Small, CPU s", "Large, CPU s", "Growth", "The factorisation's"],
                (measure(c, program, Path(folder), arguments.repeats) for c in arguments.cases),
            )


if __name__ == "__main__":
    main()
