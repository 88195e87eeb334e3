"""Accuracy with no flags, with word vectors, and in a small model.

usage: text.py [accuracy] [resources] [size]

`resources` needs spaCy, en_core_web_md and spacy-lookups-data.
"""

import gzip
import json
import sys
from importlib.resources import files
from pathlib import Path

from common import CACHE, SHARED, machine, print_table, suitei

DATA = SHARED / "data"
BRANDS = [
    DATA / f"fashion-brands/fashion_brands_{split}.jsonl.gz" for split in ("training", "eval")
]
EWT = [DATA / f"ud-en-ewt/en_ewt-ud-{split}.conllu.gz" for split in ("train", "test")]
CORPORA = {
    "fashion-brands": (BRANDS, []),
    "ja-wikipedia-ner": ([DATA / f"ja-wikipedia-ner/{s}.json.gz" for s in ("train", "test")], []),
    "CoNLL-2000": ([DATA / f"conll2000/{s}.txt.gz" for s in ("train", "test")], []),
    "ja-gsd-ner": ([DATA / f"ja-gsd-ner/{s}.bio.gz" for s in ("train", "test")], []),
    "EWT XPOS": (EWT, ["--label-field", "xpos"]),
}
MODEL = CACHE / "text.suitei"
SCORE_HEADER = ["Data", "Entity F1", "Tokens right %", "Training seconds", "Model MB"]


def scored(name: str, splits: list[Path], *flags: object) -> list[object]:
    seconds = suitei("crf", "train", splits[0], "-o", MODEL, "-q", *flags).seconds
    scores = suitei("crf", "eval", MODEL, splits[1], "--json", "-q").json
    f1, accuracy = scores["entity_f1"], scores["token_accuracy"]
    figures = [f"{100 * f1:.2f}" if f1 else "", f"{100 * accuracy:.2f}", f"{seconds:.1f}"]
    return [name, *figures, f"{MODEL.stat().st_size / 1e6:.1f}"]


def accuracy() -> None:
    print_table(
        SCORE_HEADER, (scored(name, splits, *flags) for name, (splits, flags) in CORPORA.items())
    )


def export_resources(vectors: Path, clusters: Path) -> None:
    import spacy

    vocabulary = spacy.load("en_core_web_md").vocab
    rows = [" ".join(f"{x:.3f}" for x in row) for row in vocabulary.vectors.data.tolist()]
    keys = [(vocabulary.strings[key], row) for key, row in vocabulary.vectors.key2row.items()]
    with vectors.open("w", encoding="utf-8") as out:
        out.writelines(f"{word} {rows[row]}\n" for word, row in keys if word.split() == [word])
    table = files("spacy_lookups_data") / "data/en_lexeme_cluster.json.gz"
    paths = json.loads(gzip.decompress(table.read_bytes()))
    with clusters.open("w", encoding="utf-8") as out:
        # spaCy stores a path as a number, from its lowest bit.
        out.writelines(
            f"{f'{n:b}'[::-1]}\t{word}\t1\n"
            for word, n in paths.items()
            if n and word.split() == [word]
        )


def resources() -> None:
    vectors, clusters = CACHE / "vectors.txt", CACHE / "clusters.txt"
    if not clusters.exists():
        export_resources(vectors, clusters)
    flags = ["--vectors", vectors, "--clusters", clusters]
    print_table(SCORE_HEADER, [scored("fashion-brands, vectors and clusters", BRANDS, *flags)])


def size() -> None:
    suitei("crf", "train", EWT[0], "-o", MODEL, "-q")
    sizes = suitei(
        "convert", MODEL, CACHE / "small.suitei", "--max-size", "2MB", "--dev", EWT[1], "--json"
    ).json
    print_table(
        ["EWT UPOS", "MB", "Features", "Tokens right %"],
        (
            [name, f"{x['bytes'] / 1e6:.2f}", x["features"], f"{100 * x['token_accuracy']:.2f}"]
            for name, x in sizes.items()
        ),
    )


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "resources": resources, "size": size}
    CACHE.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")
    for part in sys.argv[1:] or parts:
        parts[part]()
