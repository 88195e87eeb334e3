"""Entities and fields with no flags: accuracy, calibration, and the time to train and tag.

usage: entities.py [NAME...]

To compare with another build, run it again with SUITEI_PROGRAM set.
"""

import gzip
import itertools
import shutil
import subprocess
import sys
from pathlib import Path

from common import CACHE, SHARED, machine, print_table, suitei

DATA = SHARED / "data"
BRANDS = DATA / "fashion-brands"
WORK = CACHE / "entities"
MODEL = WORK / "model.suitei"


def litbank(name: str, part: slice) -> Path:
    (folder := WORK / name).mkdir(exist_ok=True)
    for path in sorted((DATA / "litbank-80").glob("*.ann"))[part]:
        for each in (path, path.with_suffix(".txt")):
            shutil.copyfile(each, folder / each.name)
    return folder


def first_texts(count: int) -> Path:
    with gzip.open(BRANDS / "fashion_brands_training.jsonl.gz") as file:
        (path := WORK / "first.jsonl").write_bytes(b"".join(itertools.islice(file, count)))
    return path


def jobs() -> dict[str, list[object]]:
    """The training data, the test data, and any flags."""
    brands = [BRANDS / f"fashion_brands_{split}.jsonl.gz" for split in ("training", "eval")]
    listed = ["--lexicon", BRANDS / "fashion_brands_patterns.jsonl"]
    return {
        "litbank-80": [litbank("train", slice(64)), litbank("test", slice(64, None))],
        "ja-wikipedia-ner": [DATA / f"ja-wikipedia-ner/{s}.json.gz" for s in ("train", "test")],
        "fashion-100": [first_texts(100), brands[1], *listed],
        "ingredients": [DATA / f"ingredients/{s}.csv.gz" for s in ("train", "test")],
        "fashion-brands": [*brands],
    }


def scored(name: str, training: object, test: object, *flags: object) -> list[object]:
    try:
        seconds = suitei("crf", "train", training, "-o", MODEL, "-q", *flags).seconds
    except subprocess.CalledProcessError:
        return [name, "refused", "", "", ""]
    scores = suitei("crf", "eval", MODEL, test, "--json", "-q").json
    error = scores.get("entity_calibration_error")
    exact = f"{scores['exact_sequences']} of {scores['complete_sequences']}" if error else ""
    f1 = f"{100 * scores['entity_f1']:.1f}"
    return [name, f1, f"{error:.3f}" if error else "", exact, f"{seconds:.1f}"]


def tagging_seconds() -> list[list[object]]:
    """With the latest model: the novels of LitBank four times over, by sentences and by books."""
    books = [path.read_text("utf-8") for path in sorted((DATA / "litbank-80").glob("*.txt"))] * 4
    texts = {
        "a sentence to a line": "".join(books),
        "a book to a line": "\n".join(book.replace("\n", " ") for book in books),
    }
    rows: list[list[object]] = []
    for name, text in texts.items():
        (path := WORK / "text.txt").write_text(text, "utf-8")
        command = ["crf", "tag", MODEL, path, "--output-format", "spans", "--threads", 1]
        rows.append([name, f"{suitei(*command, repeats=3, keep_output=False).seconds:.2f}"])
    return rows


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")
    known = jobs()
    print_table(
        ["Data", "Entity F1", "Entity calibration error", "Texts wholly right", "Training seconds"],
        (scored(name, *known[name]) for name in sys.argv[1:] or known),
    )
    print_table(["Tagging on one thread", "Seconds"], tagging_seconds())
