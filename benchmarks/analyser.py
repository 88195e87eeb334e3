"""Raw Japanese beside MeCab: accuracy, speed, start-up and size.

usage: analyser.py [accuracy] [speed] [entities]

It needs Debian's mecab and mecab-jumandic-utf8, and `time`.
"""

import gzip
import json
import random
import statistics
import sys
from pathlib import Path

from common import CACHE, PROGRAM, SHARED, Run, machine, print_table, run, suitei

DATA = SHARED / "data"
SOURCES = Path("/usr/share/mecab/dic/juman")
COMPILED = Path("/var/lib/mecab/dic/juman-utf8")
MODEL = CACHE / "juman.suitei"
CHARACTERS = 10_000_000


def train(model: Path, *options: object) -> Run:
    corpus = DATA / "ja-wac/train.pos.txt.gz"
    return suitei("crf", "train", corpus, "--segment", "-o", model, "--quiet", *options)


def accuracy() -> None:
    rows = []
    for name, model, options in (
        ("none", CACHE / "plain.suitei", []),
        ("JUMAN", MODEL, ["--lexicon", SOURCES]),
    ):
        training = train(model, *options)
        test = DATA / "ja-wac/test.pos.txt.gz"
        scores = suitei("crf", "eval", model, test, "--from-text", "--json").json
        f1 = [f"{100 * scores[key]:.2f}" for key in ("word_f1", "tagged_word_f1")]
        size = model.stat().st_size / 2**20
        rows.append(
            [name, *f1, f"{training.seconds:.1f}", f"{training.peak_mb:.0f}", f"{size:.1f}"]
        )
    print_table(["dictionary", "words", "tagged", "training s", "peak MB", "model MB"], rows)


def sentences() -> list[str]:
    """From Japanese corpora that the model was not trained on."""
    found = []
    for split in ("train", "dev", "test"):
        with gzip.open(DATA / f"ja-wikipedia-ner/{split}.json.gz") as file:
            found += [record["text"] for record in json.load(file)]
        blocks = gzip.decompress((DATA / f"ja-gsd-ner/{split}.bio.gz").read_bytes()).decode()
        for block in blocks.split("\n\n"):
            found.append("".join(line.partition("\t")[0] for line in block.split("\n")))
    return found


def write_text(path: Path) -> Path:
    """Distinct lines, each of clauses drawn from those sentences."""
    clauses = [clause for sentence in sentences() for clause in sentence.split("、") if clause]
    rng = random.Random(0)
    lines: dict[str, None] = {}
    size = 0
    while size < CHARACTERS:
        line = "、".join(rng.choices(clauses, k=3))
        size += 0 if line in lines else len(line)
        lines[line] = None
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def speed() -> None:
    text = write_text(CACHE / "japanese.txt")
    sentence = CACHE / "sentence.txt"
    sentence.write_text("私は日本人です\n", "utf-8")
    mecab = ["mecab", "-d", COMPILED]
    tag = [PROGRAM, "crf", "tag", MODEL, "--output-format"]

    def seconds(*command: object, repeats: int = 1) -> float:
        return statistics.median(run(*command, keep_output=False).seconds for _ in range(repeats))

    peer = seconds(*mecab, text)
    one, two = (seconds(*tag, "mecab", text, "--threads", threads) for threads in (1, 2))
    pairs = {
        "words, tags and fields": (peer, one),
        "the same on two threads": (peer, two),
        "words alone": (
            seconds(*mecab, "-Owakati", text),
            seconds(*tag, "wakati", text, "--threads", 1),
        ),
        "one sentence": (
            seconds(*mecab, sentence, repeats=9),
            seconds(*tag, "mecab", sentence, repeats=9),
        ),
    }
    rows = [[name, f"{a:.3f}", f"{b:.3f}", f"{a / b:.2f}"] for name, (a, b) in pairs.items()]
    print_table(["", "MeCab s", "suitei s", "speed"], rows)
    theirs = sum((COMPILED / name).stat().st_size for name in ("sys.dic", "matrix.bin", "char.bin"))
    print(f"The model is {MODEL.stat().st_size / theirs:.2f} of the size of MeCab's dictionary.\n")


def entities() -> None:
    corpus, test = (DATA / f"ja-wikipedia-ner/{split}.json.gz" for split in ("train", "test"))
    model = CACHE / "entities.suitei"
    suitei("crf", "train", corpus, "--segmenter", MODEL, "-o", model, "--quiet")
    scores = suitei("crf", "eval", model, test, "--json", "--quiet").json
    print(f"ja-wikipedia-ner with the segmenter: entity F1 {100 * scores['entity_f1']:.2f}")


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")
    for part in (accuracy, speed, entities):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            if part is not accuracy and not MODEL.exists():
                train(MODEL, "--lexicon", SOURCES)
            part()
