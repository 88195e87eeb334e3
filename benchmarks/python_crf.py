#!/usr/bin/env python3
"""Times the Python CRF interfaces against sklearn-crfsuite on CoNLL-2000 chunking.

Every side gets the same feature dicts, and its time includes converting them. Exits with 1 if the
results disagree.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pycrfsuite
import sklearn_crfsuite

import suitei
from suitei.compat import pycrfsuite as our_pycrfsuite
from suitei.compat import sklearn_crfsuite as our_sklearn_crfsuite

SHARED = Path(os.environ.get("SUITEI_SHARED", Path(__file__).resolve().parents[2] / "shared"))
PEER, COMPAT, NATIVE = "sklearn-crfsuite", "suitei.compat", "suitei.CRF"
Sentences = list[list[dict[str, str]]]


def load(data: Path, split: str, limit: int | None) -> tuple[Sentences, list[list[str]]]:
    """One dict entry for each line of CRF++'s chunking template."""
    template = (data / "templates/crfpp/crfpp-chunking.template").read_text("utf-8")
    rules = {
        name: [(int(row), int(column)) for row, column in re.findall(r"\[(-?\d+),(\d+)\]", body)]
        for name, body in re.findall(r"^(U\w+):(.*)", template, re.MULTILINE)
    }

    def features(rows: list[tuple[str, ...]]) -> list[dict[str, str]]:
        padded = [("_B-2",) * 2, ("_B-1",) * 2, *rows, ("_B+1",) * 2, ("_B+2",) * 2]
        return [
            {name: "/".join(padded[t + i][j] for i, j in cells) for name, cells in rules.items()}
            for t in range(2, len(rows) + 2)
        ]

    X, y = suitei.read_columns(data / f"conll2000/{split}.txt.gz")
    return list(map(features, X[:limit])), y[:limit]


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def median_seconds(jobs: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """The jobs take turns, so that a busy moment slows them all."""
    rounds = [{name: seconds(job) for name, job in jobs.items()} for _ in range(repeats)]
    return {name: statistics.median(times[name] for times in rounds) for name in jobs}


def measure(data: Path, limit: int | None, repeats: int, path: str) -> dict[str, Any]:
    train, (X, y) = load(data, "train", limit), load(data, "test", None)
    models: dict[str, Any] = {
        PEER: sklearn_crfsuite.CRF(model_filename=path),
        COMPAT: our_sklearn_crfsuite.CRF(),
        NATIVE: suitei.CRF(verbose=False),
    }
    fit = {name: seconds(model.fit, *train) for name, model in models.items()}
    objectives = {
        name: models[name].training_log_.last_iteration["loss"] for name in (PEER, COMPAT)
    }
    accuracy = {name: model.score(X, y) for name, model in models.items()}
    batch = {name: lambda model=model: model.predict(X) for name, model in models.items()}
    taggers = {PEER: pycrfsuite.Tagger(), COMPAT: our_pycrfsuite.Tagger()}
    for tagger in taggers.values():
        tagger.open(path)
    single = {name: lambda t=tagger: list(map(t.tag, X)) for name, tagger in taggers.items()}
    return {
        "seconds": {
            "fit": fit,
            "predict": median_seconds(batch, repeats),
            "tag": median_seconds(single, repeats),
        },
        "objective": objectives | {NATIVE: models[NATIVE].objective_},
        "token_accuracy": accuracy,
        "same_labels": single[PEER]() == single[COMPAT](),
    }


def misses(result: dict[str, Any]) -> list[str]:
    found = [] if result["same_labels"] else ["one model gave different labels"]
    bound = result["objective"][PEER] * (1 + 1e-4)
    return found + [
        f"{name}: higher objective" for name, f in result["objective"].items() if f > bound
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data", help="the corpora's folder")
    parser.add_argument("--sentences", type=int, help="train on only this many")
    parser.add_argument("--repeats", type=int, default=9, help="of each prediction timing")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("error", suitei.SuiteiWarning)
    with tempfile.TemporaryDirectory() as folder:
        result = measure(arguments.data, arguments.sentences, arguments.repeats, f"{folder}/model")
    if arguments.json:
        print(json.dumps(result, indent=2))
    else:
        for task, times in result["seconds"].items():
            for name, spent in times.items():
                print(f"{task:8}{name:18}{spent:9.3f} s{times[PEER] / spent:7.1f}x")
        for name, objective in result["objective"].items():
            print(
                f"{name:18}objective {objective:.3f}, accuracy {result['token_accuracy'][name]:.4f}"
            )
    for miss in misses(result):
        print(f"missed: {miss}", file=sys.stderr)
    return 1 if misses(result) else 0


if __name__ == "__main__":
    sys.exit(main())
