"""Checks that includes point one way: down the layers, and never round a cycle of folders."""

import graphlib
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
# A layer may include those before it. Folders that share a layer may not include each other.
LAYERS = ["base", "linalg", "stats io optimize lattice", "regression crf", "report", "cli"]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def includes() -> Iterator[tuple[Path, Path]]:
    for path in sorted(SOURCES.rglob("*.*")):
        for header in re.findall(r'(?m)^#include "(.+)"', path.read_text("utf-8")):
            yield path.relative_to(SOURCES), Path(header)


def layer_of(path: Path) -> str:
    """A public header belongs to the folder that it is named after, or else to base."""
    if path.parts[0] != "suitei":
        return path.parts[0]
    name = Path(path.parts[1]).stem
    return name if name in DEPTH else "base"


def faults() -> Iterator[str]:
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for source, header in includes():
        line = f"src/{source} includes {header}"
        upper, lower = layer_of(source), layer_of(header)
        if upper != lower and DEPTH[upper] <= DEPTH[lower]:
            yield f"{line}, but {upper} may not use {lower}"
        elif header.parts[0] != "suitei" and source.parent != header.parent:
            uses[source.parent].setdefault(header.parent, line)
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        steps = (uses[user][used] for used, user in itertools.pairwise(cycle))
        yield "folders include each other:\n  " + "\n  ".join(steps)


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
