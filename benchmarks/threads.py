"""Trains on more and more threads, and prints the passes over the data and the CPU seconds.

Neither depends much on how many cores the machine has. A pass is one gradient, or one sweep of
stochastic descent; the preconditioner's takes two gradients and counts as two.
"""

import argparse
import functools
import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from common import CACHE, PROGRAM, Run, machine, print_table, run, workload

import suitei
from crf import CRFSUITE


def train(program: Path, name: str, threads: int) -> tuple[Run, float]:
    """The whole process, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    flags = "--format", "crfsuite", "--threads", threads, "--json", "--quiet"
    done = run(program, "crf", "train", workload(name), *flags, "-o", CACHE / "threads.suitei")
    return done, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@functools.lru_cache(1)
def sequences(name: str) -> tuple[list[list[list[str]]], list[list[str]]]:
    blocks = workload(name).read_text(encoding="utf-8").strip("\n").split("\n\n")
    rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [[row[1:] for row in s] for s in rows], [[row[0] for row in s] for s in rows]


def count_passes(name: str, threads: int, iterations: int) -> int:
    """The command line does not report them, so Python repeats its fit."""
    crf = suitei.CRF(template="none", threads=threads, verbose=False).fit(*sequences(name))
    if crf.n_iter_ != iterations:
        sys.exit(f"{name}: Python's fit is not the command line's")
    # The objective is found once more at the end, in float64.
    return sum(progress.evaluations for progress in crf.history_) + 1


def rows(names: list[str], counts: list[int], baseline: Path | None) -> Iterator[list[object]]:
    for name in names:
        passes = []
        for threads in counts:
            done, seconds = train(PROGRAM, name, threads)
            fit = done.json
            if name in CRFSUITE and fit["objective"] > CRFSUITE[name][1] * (1 + 1e-4):
                sys.exit(f"{name}: suitei stopped short of CRFsuite's objective")
            passes.append(count_passes(name, threads, fit["iterations"]))
            row: list[object] = [name, threads, f"{passes[-1]} ({passes[-1] / passes[0]:.2f}x)"]
            row += [fit["iterations"], f"{seconds:.1f}", f"{done.peak_mb:.0f}"]
            if baseline:
                done, seconds = train(baseline / "build/release/suitei", name, threads)
                row.append(f"{done.json['iterations']} / {seconds:.1f} / {done.peak_mb:.0f}")
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=["chunk", "pos-en"])
    parser.add_argument("--threads", nargs="+", type=int, default=[2, 4, 8, 16])
    parser.add_argument("--baseline", type=Path, help="another built checkout, to run as well")
    arguments = parser.parse_args()
    print(machine(), end="\n\n")
    header = ["Workload", "Threads", "Passes", "Iterations", "CPU seconds", "Peak MB"]
    header += ["The baseline's three"] if arguments.baseline else []
    print_table(header, rows(arguments.workloads, arguments.threads, arguments.baseline))


if __name__ == "__main__":
    main()
