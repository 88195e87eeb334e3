"""Tags beside python-crfsuite, spaCy and another build of suitei, and prints the ratios.

Run it on an otherwise idle machine. Each build tags with models that it trained itself.
"""

import argparse
import gzip
import random
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from common import (
    CACHE,
    CHUNK_COLUMNS,
    CHUNK_TEMPLATE,
    PEER,
    SHARED,
    Build,
    builds,
    machine,
    print_table,
    run,
    suitei,
    workload,
)

BRANDS = SHARED / "data/fashion-brands/fashion_brands_training.jsonl.gz"
ENGLISH = SHARED / "data/ud-en-ewt/en_ewt-ud-train.conllu.gz"
SPACY_PEER = Path(__file__).with_name("spacy_peer.py")
Row = list[str]


def write_new_text(path: Path) -> int:
    """Five copies of chunk with the words of each part of speech shuffled, so that none repeats."""
    lines = [line.split() for line in gzip.decompress(CHUNK_COLUMNS.read_bytes()).splitlines()]
    words = defaultdict(list)
    for word, part_of_speech, _ in filter(None, lines):
        words[part_of_speech].append(word)
    choose = random.Random(0).choice
    path.write_bytes(
        b"".join(b"%s %s\n" % (choose(words[x[1]]), x[1]) if x else b"\n" for x in 5 * lines)
    )
    return 5 * sum(map(len, words.values()))


class Race:
    def __init__(self, baseline: Path | None) -> None:
        self.builds = builds(baseline)

    def row(
        self, what: str, job: Callable[[Build], float], repeats: int, peer: float | None = None
    ) -> Row:
        """The builds take turns, so that a busy moment slows them all."""
        rounds = [list(map(job, self.builds)) for _ in range(repeats)]
        best, avx2, *baseline = map(statistics.median, zip(*rounds, strict=True))
        cells = [
            f"{other / best:.2f}x / {other / avx2:.2f}x" if other else ""
            for other in (peer, *baseline)
        ]
        return [what, f"{best:.3f} / {avx2:.3f}", *cells]

    def train(self, *arguments: object) -> None:
        best, avx2, *baseline = self.builds
        for build in (best, *baseline):
            build.train(*arguments)
        avx2.model.write_bytes(best.model.read_bytes())

    def command(self, *arguments: object, threads: int = 2) -> Callable[[Build], float]:
        return lambda build: (
            build.crf("tag", build.model, *arguments, threads=threads, keep_output=False).seconds
        )

    def columns(self) -> Iterator[Row]:
        ready, test = CACHE / "chunk-ready.crfsuite", workload("chunk", "test")
        suitei(
            "crf",
            "train",
            workload("chunk"),
            "--format",
            "crfsuite",
            "-o",
            self.builds[0].model,
            "-q",
        )
        suitei("convert", self.builds[0].model, ready, "--to", "crfsuite", "-q")
        peer = run(sys.executable, PEER, "tag", test, ready).json
        yield self.row(
            "`Tagger.tag`, one sentence at a time",
            lambda build: build.run(sys.executable, PEER, "tag-with-suitei", test, ready).json[
                "tag_seconds"
            ],
            3,
            peer["tag_seconds"],
        )
        million, sentence = CACHE / "million.txt", CACHE / "first-sentence.txt"
        peer_seconds = write_new_text(million) / peer["test_tokens"] * peer["tag_seconds"]
        sentence.write_bytes(million.read_bytes().partition(b"\n\n")[0])
        for name, flags in ("the chunk template", CHUNK_TEMPLATE), ("the built-in features", ()):
            self.train(CHUNK_COLUMNS, *flags)
            what = f"A million tokens from columns, with {name}"
            yield self.row(what, self.command(million), 7, peer_seconds if flags else None)
            yield self.row(
                "Opening that model and tagging one sentence", self.command(sentence), 21
            )

    def raw_text(self, spacy_python: Path | None) -> Iterator[Row]:
        with gzip.open(ENGLISH, "rt", encoding="utf-8") as file:
            texts = [line[9:].strip() for line in file if line.startswith("# text = ")]
        (path := CACHE / "english.txt").write_text("\n".join(texts), "utf-8")
        self.train(BRANDS)
        peer = run(spacy_python, SPACY_PEER, path, "spacy", BRANDS).json if spacy_python else None
        yield self.row(
            "Raw English to entities with probabilities, by `Tagger.pipe`",
            lambda build: build.run(sys.executable, SPACY_PEER, path, "suitei", build.model).json,
            5,
            peer,
        )
        yield self.row(
            "The same by `crf tag --json`", self.command(path, "--json", threads=1), 5, peer
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="another built checkout, to time as well")
    parser.add_argument(
        "--spacy", type=Path, metavar="PYTHON", help="an interpreter that has spaCy"
    )
    arguments = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")
    race = Race(arguments.baseline)
    header = ["Best SIMD / AVX2", "Seconds", "Against the peer"]
    header += ["Against the baseline"] if arguments.baseline else []
    print_table(header, [*race.columns(), *race.raw_text(arguments.spacy)])


if __name__ == "__main__":
    main()
