"""Times python-crfsuite in a process of its own, and prints the result as JSON."""

import argparse
import importlib
import json
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pycrfsuite

Items = list[list[str]]


def read_attributes(path: Path) -> Iterator[tuple[Items, list[str]]]:
    """Reads an attribute file whose values are all 1."""
    items: Items = []
    labels: list[str] = []
    with path.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            if line == "\n":
                yield items, labels
                items, labels = [], []
            else:
                label, *attributes = re.sub(r"\\([:\\])", r"\1", line[:-1]).split("\t")
                labels.append(label)
                items.append(attributes)


def train(data: Path, model: Path, parameters: dict[str, float]) -> dict[str, float]:
    trainer = pycrfsuite.Trainer(params=parameters, verbose=False)
    for items, labels in read_attributes(data):
        trainer.append(items, labels)
    start = time.perf_counter()
    trainer.train(str(model))
    return {
        "seconds": time.perf_counter() - start,
        "objective": trainer.logparser.last_iteration["loss"],
        "iterations": trainer.logparser.last_iteration["num"],
        "features": trainer.logparser.featgen_num_features,
    }


def tag(data: Path, model: Path, library: Any) -> dict[str, float]:
    items, labels = zip(*read_attributes(data), strict=True)
    ready = [library.ItemSequence(sequence) for sequence in items]
    tagger = library.Tagger()
    tagger.open(str(model))
    times = []
    for _ in range(5):
        start = time.perf_counter()
        predicted = [tagger.tag(sequence) for sequence in ready]
        times.append(time.perf_counter() - start)
    right = [
        a == b for pair in zip(predicted, labels, strict=True) for a, b in zip(*pair, strict=True)
    ]
    return {
        "tag_seconds": statistics.median(times),
        "test_tokens": len(right),
        "accuracy": statistics.mean(right),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "tag", "tag-with-suitei"])
    for name in ("data", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("parameters", type=json.loads, nargs="?", default={})
    arguments = parser.parse_args()
    if arguments.job == "train":
        print(json.dumps(train(arguments.data, arguments.model, arguments.parameters)))
    else:
        name = "pycrfsuite" if arguments.job == "tag" else "suitei.compat.pycrfsuite"
        print(json.dumps(tag(arguments.data, arguments.model, importlib.import_module(name))))


if __name__ == "__main__":
    main()
