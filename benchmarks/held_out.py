"""Cutting the workloads into parts, and scoring models on them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from common import suitei, workload

FORMAT = ("--format", "crfsuite", "--quiet", "--json")


def sequences(name: str, split: str = "train") -> list[str]:
    """Each has a line for each token, without the last line end."""
    return workload(name, split).read_text("utf-8").strip("\n").split("\n\n")


def write_sequences(path: Path, items: Iterable[str]) -> Path:
    path.write_text("".join(item + "\n\n" for item in items), "utf-8")
    return path


def evaluate(model: Path, data: Path, *options: str) -> Any:
    return suitei("crf", "eval", model, data, *FORMAT, *options).json
