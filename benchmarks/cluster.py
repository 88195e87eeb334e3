#!/usr/bin/env python3
"""Trains a CRF on two one-thread Dask workers and on two local threads.

It reports their times, the cost of an iteration, and the driver's memory as the tokens grow.
Exits with 1 if the results disagree, or the driver's memory follows the tokens.
"""

import argparse
import json
import resource
import statistics
import sys
import time
import warnings
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import common

FILES = 4
Figures = dict[str, Any]


def corpus(tokens: int) -> list[Path]:
    common.CACHE.mkdir(parents=True, exist_ok=True)
    paths = [common.CACHE / f"cluster-{tokens}-{seed}.txt" for seed in range(FILES)]
    for seed, path in enumerate(paths):
        if not path.exists():
            common.write_corpus(path.with_suffix(".part"), tokens // FILES, seed=seed).rename(path)
    return paths


def drive(job: dict[str, Any]) -> Figures:
    """One fit. It runs in a process of its own, so that the peak memory is the driver's."""
    import psutil
    from distributed import Client, LocalCluster

    import suitei.dask

    warnings.simplefilter("ignore", suitei.ConvergenceWarning)
    crf = suitei.CRF(max_iterations=job["iterations"], verbose=False)
    times, traffic = [], []

    def observe(_: object) -> None:
        times.append(time.perf_counter())
        traffic.append(psutil.net_io_counters(pernic=True)["lo"].bytes_sent)

    with (
        LocalCluster(
            n_workers=job["workers"], threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        suitei.dask.fit_crf(client, crf, job["files"], callback=observe)
        seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "objective": crf.objective_,
        "first_iteration_seconds": times[0] - start,
        "iterations": crf.n_iter_,
        "features": crf.history_[0].features,
        "iteration_seconds": median_step(times),
        "iteration_mb": median_step(traffic) / 2**20,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def median_step(values: list[float]) -> float:
    return statistics.median(after - before for before, after in pairwise(values))


def on_cluster(files: list[Path], workers: int = 2, iterations: int = 0) -> Figures:
    job = {"files": list(map(str, files)), "workers": workers, "iterations": iterations}
    return dict(common.run(sys.executable, __file__, "--drive", json.dumps(job)).json)


def on_threads(files: list[Path], iterations: int) -> Figures:
    options = ["-o", common.CACHE / "cluster.suitei", "--threads", 2, "--json", "--quiet"]
    run = common.suitei("crf", "train", *files, *options, "--max-iterations", iterations)
    return dict(run.json) | {"seconds": run.seconds, "peak_mb": run.peak_mb}


def time_pair(files: list[Path], iterations: int) -> tuple[float, Figures, Figures]:
    start = on_threads(files, 1)
    local, cluster = on_threads(files, iterations), on_cluster(files, iterations=iterations)
    for fit, first in ((local, start["seconds"]), (cluster, cluster["first_iteration_seconds"])):
        fit["iteration_seconds"] = (fit["seconds"] - first) / (fit["iterations"] - 1)
    return cluster["seconds"] / local["seconds"], local, cluster


def compare_times(tokens: int, iterations: int, count: int) -> bool:
    """The two take turns, and the pair with the median ratio is shown."""
    files = corpus(tokens)
    pairs = sorted((time_pair(files, iterations) for _ in range(count)), key=itemgetter(0))
    ratio, local, cluster = pairs[count // 2]
    common.print_table(
        ["", "seconds", "iterations", "each after the first", "features", "objective", "peak MB"],
        [
            [
                name,
                f"{fit['seconds']:.1f}",
                fit["iterations"],
                f"{fit['iteration_seconds']:.3f}",
                f"{fit['features']:,}",
                f"{fit['objective']:.3f}",
                f"{fit['peak_mb']:.0f}",
            ]
            for name, fit in (("two threads", local), ("two workers", cluster))
        ],
    )
    spread = f"{pairs[0][0]:.2f} to {pairs[-1][0]:.2f} in {count} pairs"
    print(f"ratio {ratio:.2f} ({spread})")
    print(f"an iteration moves {cluster['iteration_mb']:.1f} MB on the loopback interface\n")
    agree = abs(cluster["objective"] / local["objective"] - 1) <= 1e-2  # The default tolerance.
    return bool(agree and cluster["features"] == local["features"])


def compare_memory(tokens: int) -> bool:
    """Copies of one file add tokens but no features."""
    small, large = corpus(tokens // 8)[0], corpus(tokens // 2)[0]
    cases = [(small, 2, tokens // 32), (small, 32, tokens // 32), (large, 2, tokens // 8)]
    fits = [on_cluster([file] * copies, iterations=12) for file, copies, _ in cases]
    common.print_table(
        ["tokens", "features", "driver's peak MB"],
        [
            [f"{copies * each:,}", f"{fit['features']:,}", f"{fit['peak_mb']:.0f}"]
            for (_, copies, each), fit in zip(cases, fits, strict=True)
        ],
    )
    return bool(fits[1]["peak_mb"] <= 1.1 * fits[0]["peak_mb"])


def measure_latency() -> None:
    """With next to no data, an iteration is Dask's bookkeeping alone."""
    file = corpus(400)[0]
    common.print_table(
        ["workers", "seconds an iteration"],
        [
            [workers, f"{on_cluster([file] * workers, workers, 15)['iteration_seconds']:.3f}"]
            for workers in (2, 10)
        ],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=2_000_000)
    parser.add_argument("--iterations", type=int, default=0, help="0 runs to convergence")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--only", choices=["time", "memory", "latency"])
    parser.add_argument("--drive", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.drive:
        print(json.dumps(drive(arguments.drive)))
        return 0
    print(common.machine(), end="\n\n")
    passed = []
    if arguments.only in (None, "time"):
        passed.append(compare_times(arguments.tokens, arguments.iterations, arguments.pairs))
    if arguments.only in (None, "memory"):
        passed.append(compare_memory(arguments.tokens))
    if arguments.only in (None, "latency"):
        measure_latency()
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
