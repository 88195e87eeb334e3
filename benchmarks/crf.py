"""Trains beside python-crfsuite and another build of suitei, and prints the ratios.

The peer needs twenty minutes for all the workloads. Run it on an otherwise idle machine.
"""

import argparse
import bisect
import functools
import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import (
    CACHE,
    CHUNK_COLUMNS,
    CHUNK_TEMPLATE,
    PEER,
    Build,
    Run,
    builds,
    in_turn,
    machine,
    print_table,
    run,
    suitei,
    workload,
)

# CRFsuite 0.12.2's own program: its peak, which is less than python-crfsuite's, and its objective.
CRFSUITE = {
    "recipes": (58, 21650.026),
    "chunk": (202, 12887.208),
    "pos-en": (182, 28965.655),
    "pos-ja": (192, 26023.575),
}
SMALL = ["chunk-3000", "pos-en-3000"]


@functools.cache
def run_peer(name: str, **parameters: float) -> Any:
    model = CACHE / f"{name}.crfsuite"
    return run(sys.executable, PEER, "train", workload(name), model, json.dumps(parameters)).json


def attributes(name: str) -> tuple[object, ...]:
    return workload(name), "--format", "crfsuite"


class Race:
    def __init__(self, baseline: Path | None, peers: list[str]) -> None:
        self.peers = peers
        self.builds = builds(baseline)
        self.rows: list[list[object]] = []

    def add(self, what: str, seconds: list[float], peer: float | None) -> None:
        best, avx2, *baseline = seconds
        against = [f"{peer / ours:.1f}x" if peer else "" for ours in (best, avx2)]
        self.rows.append([what, f"{best:.2f}", *against, *(f"{x / best:.2f}x" for x in baseline)])

    def training(self) -> Iterator[list[object]]:
        times = {}
        for name in [*CRFSUITE, *SMALL]:
            repeats = 1 if name == "pos-ja" else 3
            runs = in_turn(
                self.builds, lambda build, name=name: build.train(*attributes(name)), repeats
            )
            peer = run_peer(name) if name in self.peers else {}
            peak, objective = CRFSUITE.get(name, ("", float("inf")))
            objective = peer.get("objective", objective)
            if any(each.json["objective"] > objective * (1 + 1e-4) for each in runs):
                sys.exit(f"{name}: suitei stopped short of the peer's objective")
            times[name] = [each.seconds for each in runs], peer.get("seconds")
            self.add(f"Training {name}", *times[name])
            test = workload(name.removesuffix("-3000"), "test")
            scores = suitei("crf", "eval", self.builds[0].model, test, "--json", "-q").json
            fit = runs[0].json
            yield [
                name,
                f"{fit['features']:,}",
                f"{fit['objective']:.2f} / {objective:.2f}",
                fit["iterations"],
                f"{100 * scores['token_accuracy']:.2f}",
                " / ".join([*(f"{each.peak_mb:.0f}" for each in runs[::2]), str(peak)]),
            ]
        ours, peers = zip(*(times[name] for name in CRFSUITE), strict=True)
        mean = statistics.geometric_mean
        means = list(map(mean, zip(*ours, strict=True)))
        self.add("The four, geometric mean", means, mean(peers) if all(peers) else None)

    def elastic_net(self) -> None:
        settings = {"c1": 0.1, "c2": 0.1, "feature.possible_transitions": 1, "max_iterations": 100}
        peer = run_peer("chunk", **settings)
        flags = *attributes("chunk"), "--c1", 0.1, "--c2", 0.1, "--transitions", "all"

        def fit(build: Build, iterations: int) -> Run:
            return build.train(*flags, "--max-iterations", iterations)

        @functools.cache
        def enough(root: Path) -> int:
            def suffices(limit: int) -> bool:
                return bool(fit(Build("probe", root), limit).json["objective"] <= peer["objective"])

            limits = range(20, 100, 5)
            return limits[bisect.bisect(limits, False, key=suffices)]

        runs = in_turn(self.builds, lambda build: fit(build, enough(build.root)))
        what = "Elastic net on chunk, to the peer's objective after 100 iterations"
        self.add(what, [each.seconds for each in runs], peer["seconds"])

    def all_features(self) -> None:
        flags = CHUNK_COLUMNS, *CHUNK_TEMPLATE, "--features", "all"
        runs = in_turn(self.builds, lambda build: build.train(*flags), repeats=1)
        what = f"All {runs[0].json['features']:,} features of chunk ({runs[0].peak_mb:.0f} MB)"
        self.add(what, [each.seconds for each in runs], run_peer("chunk")["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*CRFSUITE, *SMALL]
    parser.add_argument("--peer", nargs="+", choices=names, default=names, help="run it on these")
    parser.add_argument("--baseline", type=Path, help="another built checkout, to time as well")
    arguments = parser.parse_args()
    print(machine(), end="\n\n")
    race = Race(arguments.baseline, arguments.peer)
    header = ["Workload", "Features", "Objective / the peer's", "Iterations", "Test accuracy %"]
    print_table([*header, "Peak MB / the baseline's / the peer's"], race.training())
    if "chunk" in arguments.peer:
        race.elastic_net()
        race.all_features()
    header = ["Two threads", "Seconds", "Against the peer", "Held to AVX2", "Against the baseline"]
    print_table(header[: len(race.rows[0])], race.rows)


if __name__ == "__main__":
    main()
