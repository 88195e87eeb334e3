"""What the benchmarks share: where things are, how a process is timed, and made-up corpora."""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("SUITEI_PROGRAM", ROOT / "build/release/suitei"))
SHARED = Path(os.environ.get("SUITEI_SHARED", ROOT.parent / "shared"))
CACHE = ROOT / "build/benchmarks"
CHUNK_COLUMNS = SHARED / "data/conll2000/train.txt.gz"
CHUNK_TEMPLATE = "--template", SHARED / "data/templates/crfpp/crfpp-chunking.template"
PEER = Path(__file__).with_name("crfsuite_peer.py")


@dataclass(frozen=True)
class Run:
    """One whole process. Megabytes are of 2^20 bytes."""

    seconds: float
    peak_mb: float
    stdout: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


def run(*command: object, env: Mapping[str, str] | None = None, keep_output: bool = True) -> Run:
    # GNU time, because a child forked from Python would report Python's peak memory as its own.
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as output:
        arguments = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        subprocess.run(arguments, stdout=output, check=True, env={**os.environ, **(env or {})})
        seconds = time.perf_counter() - start
        output.seek(0)
        return Run(seconds, int(peak.read()) / 1024, output.read() if keep_output else "")


def suitei(*arguments: object, repeats: int = 1, **options: Any) -> Run:
    """Runs the command line, and gives the run with the median time."""
    runs = [run(PROGRAM, *arguments, **options) for _ in range(repeats)]
    return sorted(runs, key=lambda each: each.seconds)[repeats // 2]


@dataclass(frozen=True)
class Build:
    """A built checkout, perhaps held to a lower instruction set."""

    name: str
    root: Path = ROOT
    simd: str = ""

    @property
    def model(self) -> Path:
        return CACHE / f"{self.name}.suitei"

    def run(self, *command: object, **options: Any) -> Run:
        env = {"SUITEI_SIMD": self.simd, "PYTHONPATH": str(self.root / "python")}
        return run(*command, env=env, **options)

    def crf(self, *arguments: object, threads: int = 2, **options: Any) -> Run:
        program = self.root / "build/release/suitei"
        return self.run(program, "crf", *arguments, "--threads", threads, **options)

    def train(self, *arguments: object) -> Run:
        return self.crf("train", *arguments, "-o", self.model, "--json", "--quiet")


def builds(baseline: Path | None) -> list[Build]:
    """This checkout, the same held to AVX2, and any other that is to be timed beside it."""
    own = [Build("best"), Build("avx2", simd="avx2")]
    return [*own, Build("baseline", baseline)] if baseline else own


def in_turn(builds: Sequence[Build], job: Callable[[Build], Run], repeats: int = 3) -> list[Run]:
    """Each build's median run. They take turns, so that a busy moment slows them all."""
    rounds = [list(map(job, builds)) for _ in range(repeats)]
    by_build = zip(*rounds, strict=True)
    return [sorted(runs, key=lambda x: x.seconds)[repeats // 2] for runs in by_build]


def workload(name: str, split: str = "train") -> Path:
    """A workload's CRFsuite attribute file, written on first use; NAME-3000 is its start."""
    if not SHARED.exists():
        sys.exit(f"{SHARED} is absent; set SUITEI_SHARED to the folder of public data")
    path = CACHE / f"{name}.{split}"
    if name.endswith("-3000"):
        sequences = workload(name.removesuffix("-3000")).read_bytes().split(b"\n\n")
        path.write_bytes(b"\n\n".join(sequences[:3000]) + b"\n\n")
    elif not path.exists():
        run(sys.executable, SHARED / "workloads/make_attributes.py", CACHE, name)
    return path


def write_corpus(
    path: Path,
    tokens: int,
    *,
    labels: int = 20,
    length: int = 24,
    seed: int = 0,
    ranks: int = 10**12,
) -> Path:
    """Writes distinct sequences as word and label columns.

    Labels follow a Markov chain. Words follow Zipf's law, by default with no last word, so the
    vocabulary keeps growing. Most words can take several labels.
    """
    rng = random.Random(seed)
    label = 0
    with path.open("w", encoding="utf-8") as out:
        while tokens > 0:
            size = min(tokens, rng.randint(length // 2, 3 * length // 2))
            for _ in range(size):
                label = (3 * label + int(rng.expovariate(0.3))) % labels
                group = (label + int(rng.expovariate(2.0))) % labels
                rank = int(rng.paretovariate(0.35)) % ranks
                out.write(f"w{rank:x}g{group}\tL{label}\n")
            out.write("\n")
            tokens -= size
    return path


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "CPU")
    return f"{cpu}, {len(os.sched_getaffinity(0))} cores; {suitei('--version').stdout.strip()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown."""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
