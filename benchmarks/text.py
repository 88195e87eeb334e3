"""Accuracy with no flags, the cost of a small model, and raw text beside spaCy.

usage: text.py [accuracy] [resources] [size] [spacy]

`resources` and `spacy` need spaCy, and `resources` also en_core_web_md and spacy-lookups-data.
"""

import gzip
import json
import random
import resource
import sys
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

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


def trained_spacy(records: list[dict[str, Any]], epochs: int) -> Any:
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    examples = [
        Example.from_dict(
            nlp.make_doc(r["text"]),
            {"entities": [(s["start"], s["end"], s["label"]) for s in r.get("spans", [])]},
        )
        for r in records
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(epochs):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, sgd=optimizer, drop=0.1)
    return nlp


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def beside_spacy() -> None:
    """Each tags the English of EWT, which neither has seen, once. Speed needs few epochs."""
    from suitei import Tagger

    with gzip.open(BRANDS[0], "rt", encoding="utf-8") as file:
        nlp = trained_spacy(list(map(json.loads, file)), epochs=1)
    suitei("crf", "train", BRANDS[0], "-o", MODEL, "-q")
    with gzip.open(EWT[0], "rt", encoding="utf-8") as file:
        texts = [line[9:].strip() for line in file if line.startswith("# text = ")]
    (path := CACHE / "english.txt").write_text("\n".join(texts), "utf-8")
    tagger = Tagger.load(MODEL, threads=1)
    seconds = {
        "spaCy, `nlp.pipe`": cpu_seconds(
            lambda: [doc.ents for doc in nlp.pipe(texts, batch_size=256)]
        ),
        "`Tagger.pipe`": cpu_seconds(lambda: [doc.entities for doc in tagger.pipe(texts)]),
    }
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    suitei("crf", "tag", MODEL, path, "--json", "--threads", 1, keep_output=False)
    seconds["`crf tag --json`, whole process"] = (
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    )
    words = sum(len(text.split()) for text in texts)
    peer = seconds["spaCy, `nlp.pipe`"]
    print_table(
        ["One thread", "Words per CPU second", "Times spaCy's"],
        ([name, f"{words / x:,.0f}", f"{peer / x:.1f}"] for name, x in seconds.items()),
    )


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "resources": resources, "size": size, "spacy": beside_spacy}
    CACHE.mkdir(parents=True, exist_ok=True)
    print(machine(), end="\n\n")
    for part in sys.argv[1:] or parts:
        parts[part]()
