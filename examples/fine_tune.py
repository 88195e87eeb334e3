"""Fine-tunes a pretrained encoder as an entity tagger, with and without a CRF, and prints each F1.

    python examples/fine_tune.py examples/entities.train.txt examples/entities.test.txt --epochs 20

The files have a word in the first column and a BIO label in the last. It needs `transformers`.
"""

import argparse
import random

import torch
from transformers import AutoModel, AutoTokenizer

import suitei
from suitei.torch import CRF


class Tagger(torch.nn.Module):
    def __init__(self, name: str, labels: list[str], with_crf: bool) -> None:
        super().__init__()
        self.labels = labels
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.encoder = AutoModel.from_pretrained(name)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(labels))
        self.crf = CRF(len(labels), True, labels=labels, scheme="bio") if with_crf else None

    def encode(self, sentences: list[list[str]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The emissions, and a mask of each word's first piece."""
        unknown = self.tokenizer.unk_token
        words = [[w if self.tokenizer.tokenize(w) else unknown for w in s] for s in sentences]
        batch = self.tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        ids = [batch.word_ids(i) for i in range(len(words))]
        firsts = [[w is not None and row.index(w) == t for t, w in enumerate(row)] for row in ids]
        return self.head(self.encoder(**batch).last_hidden_state), torch.tensor(firsts)

    def loss(self, sentences: list[list[str]], labels: list[list[str]]) -> torch.Tensor:
        emissions, firsts = self.encode(sentences)
        tags = torch.full(firsts.shape, -100)
        tags[firsts] = torch.tensor([self.labels.index(label) for row in labels for label in row])
        if self.crf is not None:
            return -self.crf(emissions, tags, reduction="token_mean")
        return torch.nn.functional.cross_entropy(emissions.transpose(1, 2), tags)

    @torch.no_grad()
    def predict(self, sentences: list[list[str]]) -> list[list[str]]:
        emissions, firsts = self.encode(sentences)
        if self.crf is not None:
            paths = self.crf.decode(emissions, firsts)
        else:
            paths = [row[kept].argmax(1) for row, kept in zip(emissions, firsts, strict=True)]
        return [[self.labels[tag] for tag in path] for path in paths]


def read_batches(path: str, longest: int, count: int | None) -> list[tuple[list, list]]:
    """Sentences of like length go together, to save padding."""
    X, y = suitei.read_columns(path)
    words = [[token if isinstance(token, str) else token[0] for token in x] for x in X]
    pairs = [pair for pair in zip(words, y, strict=True) if len(pair[0]) <= longest]
    random.Random(0).shuffle(pairs)
    pairs = sorted(pairs[:count], key=lambda pair: len(pair[0]))
    runs = (pairs[i : i + 16] for i in range(0, len(pairs), 16))
    return [([words for words, _ in run], [labels for _, labels in run]) for run in runs]


def train(tagger: Tagger, batches: list[tuple[list, list]], epochs: int) -> None:
    new = [p for name, p in tagger.named_parameters() if not name.startswith("encoder.")]
    groups = [{"params": tagger.encoder.parameters(), "lr": 2e-4}, {"params": new, "lr": 1e-2}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * len(batches))
    order = random.Random(0)
    tagger.train()
    for _ in range(epochs):
        for batch in order.sample(batches, len(batches)):
            optimizer.zero_grad()
            tagger.loss(*batch).backward()
            optimizer.step()
            schedule.step()
    tagger.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--sentences", type=int, help="use at most so many of each file")
    parser.add_argument("--longest", type=int, default=100, help="leave out longer sentences")
    arguments = parser.parse_args()
    training, test = (
        read_batches(path, arguments.longest, arguments.sentences)
        for path in (arguments.train, arguments.test)
    )
    labels = sorted({label for _, rows in training for row in rows for label in row})
    gold = [row for _, rows in test for row in rows]
    for with_crf in (False, True):
        torch.manual_seed(0)
        tagger = Tagger(arguments.encoder, labels, with_crf)
        train(tagger, training, arguments.epochs)
        found = [row for sentences, _ in test for row in tagger.predict(sentences)]
        f1 = suitei.metrics.entity_f1_score(gold, found)
        print(f"{'With' if with_crf else 'Without'} the CRF: entity F1 {100 * f1:.1f}")


if __name__ == "__main__":
    main()
