"""Trains and tags with suitei beside python-crfsuite, and prints the ratios.

The peer needs about half an hour for all four workloads. Run it on an otherwise idle machine.
"""

import argparse
import bisect
import gzip
import json
import random
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import CACHE, SHARED, Run, machine, print_table, run, suitei, workload

# The peak of CRFsuite 0.12.2's own program, which is less than python-crfsuite's.
CRFSUITE_PEAK_MB = {"recipes": 58, "chunk": 202, "pos-en": 182, "pos-ja": 192}
CRFPP_CHUNK_OBJECTIVE = 11376.93
CHUNK_COLUMNS = SHARED / "data/conll2000/train.txt.gz"
CHUNK_TEMPLATE = SHARED / "data/templates/crfpp/crfpp-chunking.template"
MODEL = CACHE / "model.suitei"
REPEATS = 3

Row = tuple[str, str, str]


def run_peer(name: str, parameters: dict[str, float]) -> Any:
    script = Path(__file__).with_name("crfsuite_peer.py")
    files = workload(name), workload(name, "test"), CACHE / "model.crfsuite"
    return run(sys.executable, script, *files, json.dumps(parameters)).json


def train(*arguments: object, threads: int = 2, **options: Any) -> Run:
    fixed = "-o", MODEL, "--json", "--quiet", "--threads", threads
    return suitei("crf", "train", *arguments, *fixed, **options)


@dataclass(frozen=True)
class Comparison:
    name: str
    peer: Any
    two_threads: Run
    one_thread: Run
    held_to_avx2: Run
    accuracy: float

    def ratio(self, ours: Run) -> float:
        if ours.json["objective"] > self.peer["objective"] * (1 + 1e-4):
            sys.exit(f"{self.name}: suitei stopped at {ours.json['objective']}, short of the peer")
        return float(self.peer["seconds"]) / ours.seconds


def compare(name: str, peer: Any) -> Comparison:
    data = workload(name), "--format", "crfsuite"
    one_thread = train(*data, threads=1)
    two_threads = held = train(*data, repeats=REPEATS)
    scores = suitei("crf", "eval", MODEL, workload(name, "test"), "--json", "-q").json
    if "AVX3" in suitei("--version").stdout:
        held = train(*data, repeats=REPEATS, env={"SUITEI_SIMD": "avx2"})
    return Comparison(name, peer, two_threads, one_thread, held, scores["token_accuracy"])


def describe(each: Comparison) -> list[object]:
    ours, peer = each.two_threads.json, each.peer
    lattice_flops = 6 * ours["labels"] ** 2 * ours["tokens"] * ours["iterations"]
    return [
        each.name,
        f"{ours['features']:,} / {peer['features']:,}",
        f"{ours['objective']:.2f} / {peer['objective']:.2f}",
        f"{ours['iterations']} / {peer['iterations']}",
        f"{each.accuracy:.2%} / {peer['accuracy']:.2%}",
        f"{each.two_threads.seconds:.2f} / {peer['seconds']:.1f}",
        f"{each.ratio(each.two_threads):.1f}x",
        f"{each.ratio(each.one_thread):.1f}x",
        f"{each.two_threads.peak_mb:.0f} / {CRFSUITE_PEAK_MB[each.name]}",
        f"{lattice_flops / each.one_thread.json['seconds'] / 1e9:.1f}",
    ]


def training_rows(results: list[Comparison]) -> list[Row]:
    def summary(field: str) -> str:
        ratios = [each.ratio(getattr(each, field)) for each in results]
        return f"mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x"

    memory = (
        f"{each.name} {each.two_threads.peak_mb / CRFSUITE_PEAK_MB[each.name]:.0%}"
        f" ({each.two_threads.peak_mb:.0f} MB)"
        for each in results
    )
    serial = max(each.two_threads.json["serial_share"] for each in results)
    return [
        ("Training, two threads", summary("two_threads"), "mean 20x, least 12x"),
        ("Training, two threads, held to AVX2", summary("held_to_avx2"), ""),
        ("Training, one thread", summary("one_thread"), "mean 11x"),
        ("Peak memory", ", ".join(memory), "60% of CRFsuite's, or 50 MB"),
        ("Serial share of an iteration", f"at most {serial:.2%}", "under 5%"),
    ]


def elastic_net_row() -> Row:
    peer = run_peer(
        "chunk", {"c1": 0.1, "c2": 0.1, "feature.possible_transitions": 1, "max_iterations": 100}
    )

    def fit(iterations: int, repeats: int = 1) -> Run:
        flags = "--c1", 0.1, "--c2", 0.1, "--transitions", "all", "--max-iterations", iterations
        return train(workload("chunk"), "--format", "crfsuite", *flags, repeats=repeats)

    limits = range(5, 160, 5)
    first = bisect.bisect(
        limits, False, key=lambda n: fit(n).json["objective"] <= peer["objective"]
    )
    ours = fit(limits[first], REPEATS)
    result = (
        f"{peer['seconds'] / ours.seconds:.1f}x ({ours.seconds:.2f} s and {limits[first]} "
        f"iterations, against {peer['seconds']:.1f} s)"
    )
    return "Elastic net on chunk, to the peer's objective after 100 iterations", result, "12x"


def all_features_row(peer: Any) -> Row:
    ours = train(CHUNK_COLUMNS, "--template", CHUNK_TEMPLATE, "--features", "all")
    result = (
        f"{peer['seconds'] / ours.seconds:.1f}x ({ours.seconds:.1f} s), {ours.peak_mb:.0f} MB, "
        f"objective {ours.json['objective']:.2f} (CRF++: {CRFPP_CHUNK_OBJECTIVE})"
    )
    what = f"All {ours.json['features']:,} features on chunk, against the peer on the observed ones"
    return what, result, "5x, under 750 MB"


def write_new_text(many: Path, one: Path) -> int:
    """Five copies of chunk with the words of each part of speech shuffled, so that none repeats."""
    lines = [line.split() for line in gzip.decompress(CHUNK_COLUMNS.read_bytes()).splitlines()]
    words = defaultdict(list)
    for word, part_of_speech, _ in filter(None, lines):
        words[part_of_speech].append(word)
    choose = random.Random(0).choice
    text = b"".join(b"%s %s\n" % (choose(words[x[1]]), x[1]) if x else b"\n" for x in 5 * lines)
    many.write_bytes(text)
    one.write_bytes(text.split(b"\n\n")[0] + b"\n")
    return 5 * sum(map(len, words.values()))


def tagging_rows(peer: Any) -> list[Row]:
    train(CHUNK_COLUMNS, "--template", CHUNK_TEMPLATE)
    many, one = CACHE / "million.txt", CACHE / "sentence.txt"
    tokens = write_new_text(many, one)
    batch = suitei("crf", "tag", MODEL, many, "--threads", 2, repeats=5, keep_output=False)
    single = suitei("crf", "tag", MODEL, one, repeats=21)
    rate, peer_rate = tokens / batch.seconds, peer["test_tokens"] / peer["tag_seconds"]
    return [
        (
            "Tagging a million tokens from columns, two threads",
            f"{rate / peer_rate:.1f}x ({rate:,.0f} against {peer_rate:,.0f} tokens/s)",
            "8x",
        ),
        (
            "Opening the chunk model and tagging one sentence, against the peer's test set",
            f"{single.seconds / peer['tag_seconds']:.3f} ({1000 * single.seconds:.1f} ms against "
            f"{1000 * peer['tag_seconds']:.0f} ms)",
            "under 0.1",
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(CRFSUITE_PEAK_MB), help="some workloads")
    names = parser.parse_args().only or list(CRFSUITE_PEAK_MB)
    print(f"{machine()}. Pairs are suitei / python-crfsuite.\n")
    peers = {name: run_peer(name, {}) for name in reversed(names)}
    results = [compare(name, peers[name]) for name in names]
    print_table(
        [
            "Workload",
            "Features",
            "Objective",
            "Iterations",
            "Test accuracy",
            "Seconds",
            "Two threads",
            "One thread",
            "Peak MB",
            "Lattice GFLOP/s",
        ],
        map(describe, results),
    )
    targets = training_rows(results)
    if peer := peers.get("chunk"):
        targets += [elastic_net_row(), all_features_row(peer), *tagging_rows(peer)]
    print_table(["What", "Measured", "Target"], targets)


if __name__ == "__main__":
    main()
