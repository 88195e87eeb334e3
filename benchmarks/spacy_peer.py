"""Times spaCy or suitei on lines of raw text, in a process of its own, and prints CPU seconds.

usage: spacy_peer.py TEXT (spacy ANNOTATIONS.jsonl.gz | suitei MODEL)
"""

import gzip
import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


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


def main(text: str, library: str, source: str) -> float:
    """Each tags the text once, so any warming up is timed too. Speed needs few epochs."""
    texts = Path(text).read_text("utf-8").split("\n")
    if library == "spacy":
        with gzip.open(source, "rt", encoding="utf-8") as file:
            nlp = trained_spacy(list(map(json.loads, file)), epochs=1)
        return cpu_seconds(lambda: [doc.ents for doc in nlp.pipe(texts, batch_size=256)])
    from suitei import Tagger

    tagger = Tagger.load(source, threads=1)
    return cpu_seconds(lambda: [doc.entities for doc in tagger.pipe(texts)])


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
