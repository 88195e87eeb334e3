"""Times suitei's default Bayes fit beside scikit-learn's BayesianRidge, in one run.

The array cases need the suitei Python package; the csv case needs polars and the program.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import BayesianRidge
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

Array = NDArray[np.float64]

SHAPES = {
    "long": (1_000_000, 100),
    "uneven": (1_000_000, 100),
    "narrow": (5_000_000, 10),
    "wide": (20_000, 1_000),
    "csv": (2_000_000, 20),
}

# A child's peak memory starts from its parent's, so a small interpreter stands in between.
MEASURE_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def simulate(rows: int, columns: int) -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    x = random.standard_normal((rows, columns))
    return x, x @ random.standard_normal(columns) + random.standard_normal(rows)


def race(ours: Callable[[], Array], peer: Callable[[], Array], repeats: int) -> str:
    """Runs both in turn, checks that their slopes agree, and compares their best times."""
    best = [np.inf, np.inf]
    for _ in range(repeats):
        slopes = []
        for index, fit in enumerate([ours, peer]):
            start = time.perf_counter()
            slopes.append(fit())
            best[index] = min(best[index], time.perf_counter() - start)
        np.testing.assert_allclose(slopes[0], slopes[1], atol=1e-3)
    return f"suitei {best[0]:.3f} s, peer {best[1]:.3f} s, {best[1] / best[0]:.1f}x"


def time_arrays(x: Array, y: Array, arguments: argparse.Namespace) -> str:
    import suitei

    return race(
        lambda: suitei.Regression(threads=arguments.threads).fit(x, y).coef_,
        lambda: BayesianRidge().fit(x, y).coef_,
        arguments.repeats,
    )


def time_uneven(x: Array, y: Array, arguments: argparse.Namespace) -> str:
    """The peer here is suitei's own fit of the same table with even noise."""
    import suitei

    noise = np.random.default_rng(1).standard_normal(len(y))
    responses = {"even": y, "uneven": y + np.exp(x[:, 0] / 2) * noise}
    best = dict.fromkeys(responses, np.inf)
    for _ in range(arguments.repeats):
        for name, response in responses.items():
            start = time.perf_counter()
            model = suitei.Regression(threads=arguments.threads).fit(x, response)
            found = model.summary().noise
            best[name] = min(best[name], time.perf_counter() - start)
            assert found == name
    even, uneven = best.values()
    return f"even noise {even:.3f} s, uneven {uneven:.3f} s, {uneven / even:.2f} times as long"


def time_csv(x: Array, y: Array, arguments: argparse.Namespace) -> str:
    os.environ["POLARS_MAX_THREADS"] = str(arguments.threads)
    import polars as pl

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pl.DataFrame(x).with_columns(y=y).write_csv(path, float_precision=6)
        command = [arguments.program, "regress", "fit", path, "y ~ .", "--json"]
        command += ["--threads", str(arguments.threads), "-o", Path(folder) / "model.suitei"]

        def ours() -> Array:
            return np.array(json.loads(subprocess.check_output(command))["coefficients"][1:])

        def peer() -> Array:
            table = pl.read_csv(path)
            model = BayesianRidge().fit(table.drop("y").to_numpy(), table["y"].to_numpy())
            return np.asarray(model.coef_)

        times = race(ours, peer, arguments.repeats)
        peak = float(subprocess.check_output([sys.executable, "-S", "-c", MEASURE_CHILD, *command]))
        return f"{times}; {peak:.0f} MB at peak for a {path.stat().st_size / 1e6:.0f} MB file"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--program", default=Path(__file__).parent.parent / "build/release/suitei")
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads):
        for case in arguments.cases:
            rows, columns = SHAPES[case]
            measure = {"csv": time_csv, "uneven": time_uneven}.get(case, time_arrays)
            result = measure(*simulate(rows, columns), arguments)
            print(f"{case:7}{rows:>10,} x {columns:<6,} {result}", flush=True)


if __name__ == "__main__":
    main()
