"""What a pretrained encoder gains and costs.

usage: encoder.py [PART...]

The parts are the rows `roberta`, `few`, `minilm` and `japanese`; `speed`, which takes the model
that `roberta` left; and `fine-tune`. Run it with the Python of scripts/test-torch, and
PYTHONPATH=python. The first run of a row includes the download in its time.
"""

import gzip
import itertools
import json
import os
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from common import CACHE, SHARED, machine, print_table, suitei

ROBERTA, MINILM = "FacebookAI/roberta-base", "sentence-transformers/all-MiniLM-L6-v2"
BRANDS = [
    SHARED / f"data/fashion-brands/fashion_brands_{split}.jsonl.gz"
    for split in ("training", "eval")
]
JAPANESE = [SHARED / f"data/ja-wikipedia-ner/{split}.json.gz" for split in ("train", "test")]
FEW = CACHE / "brands-200.jsonl"
ROWS = {
    "roberta": ("fashion-brands", BRANDS, ROBERTA),
    "few": ("Its first 200 texts", [FEW, BRANDS[1]], ROBERTA),
    "minilm": ("fashion-brands", BRANDS, MINILM),
    "japanese": ("ja-wikipedia-ner", JAPANESE, "FacebookAI/xlm-roberta-base"),
}
HEADER = ["Data", "Encoder", "Entity F1", "Seconds", "CPU seconds", "Peak MB", "Model MB"]


def records(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(map(json.loads, file))


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and its children."""

    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    work()
    return used() - start


def train_row(name: str) -> float:
    """Prints the row, and returns the CPU seconds of training."""
    data, splits, encoder = ROWS[name]
    model = CACHE / f"encoder-{name}.suitei"
    runs = []
    train = partial(suitei, "crf", "train", splits[0], "--encoder", encoder, "-o", model, "-q")
    seconds = cpu_seconds(lambda: runs.append(train()))
    f1 = suitei("crf", "eval", model, splits[1], "--json", "-q").json["entity_f1"]
    sizes = runs[0].seconds, seconds, runs[0].peak_mb, model.stat().st_size / 1e6
    print_table(HEADER, [[data, encoder, f"{100 * f1:.1f}", *(f"{x:.0f}" for x in sizes)]])
    return seconds


def batches_by_length(items: list[Any], size: int, key: Callable[[Any], int]) -> list[list[Any]]:
    """Like lengths go together, to save padding."""
    ordered = sorted(items, key=key)
    return [ordered[i : i + size] for i in range(0, len(ordered), size)]


def speed() -> None:
    """suitei goes from text to entities. PyTorch only tokenises and runs the encoder."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    from suitei import Tagger

    torch.set_num_threads(1)
    texts = [record["text"] for record in records(BRANDS[1])[:100]]
    tagger = Tagger.load(CACHE / "encoder-roberta.suitei", threads=1)
    tokenizer, model = AutoTokenizer.from_pretrained(ROBERTA), AutoModel.from_pretrained(ROBERTA)

    @torch.inference_mode()
    def encode(size: int, some: list[str]) -> None:
        for batch in batches_by_length(some, size, len):
            model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    ways = {
        "`Tagger.pipe`": lambda some: [document.entities for document in tagger.pipe(some)],
        "PyTorch, a text at a time": partial(encode, 1),
        "PyTorch, in batches of 8 of like length": partial(encode, 8),
    }
    words = sum(len(text.split()) for text in texts)
    rates = {}
    for name, way in ways.items():
        way(texts[:2])
        rates[name] = words / cpu_seconds(partial(way, texts))
    print_table(
        ["roberta-base, one thread", "Words per CPU second", "Times slower"],
        ([name, f"{x:,.0f}", f"{rates['`Tagger.pipe`'] / x:.1f}"] for name, x in rates.items()),
    )


def subword_labels(offsets: list[tuple[int, int]], record: dict[str, Any]) -> list[int]:
    """0 outside the one type of entity, 1 at its first subword, and 2 at the others."""
    labels = [0] * len(offsets)
    for span in record.get("spans", []):
        inside = [i for i, (a, b) in enumerate(offsets) if a < span["end"] and b > span["start"]]
        for i in inside:
            labels[i] = 1 if i == inside[0] else 2
    return labels


def spans_of(encoding: Any, labels: list[int]) -> Iterator[tuple[int, int]]:
    """A word takes the label of its first subword."""
    spans: list[list[int]] = []
    previous = 0
    words = zip(encoding.word_ids, encoding.offsets, labels, strict=True)
    for word, group in itertools.groupby(words, lambda subword: subword[0]):
        _, offsets, (label, *_) = zip(*group, strict=True)
        label = 0 if word is None else label
        if label == 2 and previous:
            spans[-1][1] = offsets[-1][1]
        elif label:
            spans.append([offsets[0][0], offsets[-1][1]])
        previous = label
    return ((start, end) for start, end in spans)


def fine_tune() -> None:
    """All the encoder's layers under a softmax, by AdamW, for ten times suitei's CPU time."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    budget = 10 * train_row("minilm")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    model = AutoModelForTokenClassification.from_pretrained(MINILM, num_labels=3).train()

    def batches(path: Path) -> Iterator[tuple[Any, list[dict[str, Any]]]]:
        for batch in batches_by_length(records(path), 16, lambda record: len(record["text"])):
            texts = [record["text"] for record in batch]
            yield tokenizer(texts, padding=True, truncation=True, return_tensors="pt"), batch

    training = []
    for inputs, batch in batches(BRANDS[0]):
        labels = [subword_labels(inputs[i].offsets, record) for i, record in enumerate(batch)]
        training.append((inputs, torch.tensor(labels).where(inputs.attention_mask == 1, -100)))
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    order = random.Random(0)
    epochs = (batch for _ in itertools.count() for batch in order.sample(training, len(training)))
    start, steps = time.process_time(), 0
    while (spent := (time.process_time() - start) / budget) < 1:
        inputs, targets = next(epochs)
        optimizer.param_groups[0]["lr"] = 2e-4 * min(spent / 0.1, (1 - spent) / 0.9)
        optimizer.zero_grad()
        model(**inputs, labels=targets).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        steps += 1

    model.eval()
    right = total = 0
    for inputs, batch in batches(BRANDS[1]):
        with torch.inference_mode():
            paths = model(**inputs).logits.argmax(-1).tolist()
        for i, record in enumerate(batch):
            gold = {(span["start"], span["end"]) for span in record.get("spans", [])}
            found = set(spans_of(inputs[i], paths[i]))
            right, total = right + len(gold & found), total + len(gold) + len(found)
    print_table(
        ["Fine-tuned", "Entity F1", "CPU seconds", "Epochs"],
        [[MINILM, f"{200 * right / total:.1f}", f"{budget:.0f}", f"{steps / len(training):.1f}"]],
    )


if __name__ == "__main__":
    parts = {name: partial(train_row, name) for name in ROWS}
    parts |= {"speed": speed, "fine-tune": fine_tune}
    os.environ["SUITEI_PYTHON"] = sys.executable
    CACHE.mkdir(parents=True, exist_ok=True)
    FEW.write_text("".join(json.dumps(record) + "\n" for record in records(BRANDS[0])[:200]))
    print(machine(), end="\n\n")
    for part in sys.argv[1:] or parts:
        parts[part]()
