"""How the CRF's time and memory grow with the data, and with awkward shapes of it."""

import gzip
import random
from pathlib import Path

from common import CACHE, SHARED, Run, machine, print_table, suitei, write_corpus

MODEL = CACHE / "growth.suitei"


def train(data: Path, *flags: object) -> Run:
    return suitei("crf", "train", data, "-o", MODEL, "--json", "--quiet", *flags)


def write_embeddings(path: Path, tokens: int, dimensions: int, labels: int) -> Path:
    rng = random.Random(0)
    centres = [[rng.gauss(0, 0.1) for _ in range(dimensions)] for _ in range(labels)]
    with path.open("w") as out:
        for token in range(1, tokens + 1):
            label = rng.randrange(labels)
            values = (f"e{k}:{rng.gauss(centre, 1):.3f}" for k, centre in enumerate(centres[label]))
            print(f"L{label}", *values, sep="\t", end="\n" if token % 25 else "\n\n", file=out)
    return path


def measure(what: str, data: Path, iterations: int, *flags: str) -> list[object]:
    """Two runs of different lengths part the time of an iteration from that of setting up."""
    short, long = (train(data, *flags, "--max-iterations", n) for n in (2, 2 + iterations))
    done = long.json["iterations"] - short.json["iterations"]
    per_iteration = (long.json["seconds"] - short.json["seconds"]) / done
    tagging = suitei("crf", "tag", MODEL, data, keep_output=False)
    tokens = long.json["tokens"]
    return [
        what,
        f"{tokens:,}",
        f"{long.json['features']:,}",
        f"{1000 * per_iteration:.1f}",
        f"{long.peak_mb:.0f}",
        f"{tokens / tagging.seconds:,.0f}",
        f"{tagging.peak_mb - MODEL.stat().st_size / 2**20:.0f}",
    ]


def shapes() -> None:
    data = CACHE / "growth.txt"
    cases = [
        ("20 labels", lambda: write_corpus(data, 200_000), 100, []),
        ("Ten times the data", lambda: write_corpus(data, 2_000_000), 30, []),
        ("One sequence", lambda: write_corpus(data, 1_000_000, length=2_000_000), 10, []),
        ("1,000 labels", lambda: write_corpus(data, 20_000, labels=1000), 3, []),
        (
            "300 real values a token",
            lambda: write_embeddings(data, 20_000, 300, 20),
            15,
            ["--format", "crfsuite"],
        ),
    ]
    print_table(
        [
            "Corpus",
            "Tokens",
            "Features",
            "ms an iteration",
            "Peak MB",
            "Tagged tokens/s",
            "Tagging MB beside the model",
        ],
        (measure(what, write(), iterations, *flags) for what, write, iterations, flags in cases),
    )


def warm_start() -> None:
    whole = SHARED / "data/conll2000/train.txt.gz"
    template = "--template", SHARED / "data/templates/crfpp/crfpp-chunking.template"
    sentences = gzip.decompress(whole.read_bytes()).strip().split(b"\n\n")
    earlier = CACHE / "earlier.txt"
    earlier.write_bytes(b"\n\n".join(sentences[: round(len(sentences) / 1.05)]))
    cold = train(whole, *template).json
    train(earlier, *template)
    warm = train(whole, "--warm-start", MODEL).json
    print_table(
        ["chunk, after adding 5% more data", "Iterations", "Objective"],
        [
            (name, result["iterations"], f"{result['objective']:.2f}")
            for name, result in (("From zero", cold), ("Warm start", warm))
        ],
    )


def harder_gradients() -> None:
    """An iteration on chunk with transitions that depend on the input, and with unknown labels."""
    whole = SHARED / "data/conll2000/train.txt.gz"
    plain = SHARED / "data/templates/crfpp/crfpp-chunking.template"
    edges, partial = CACHE / "edges.template", CACHE / "partial.txt"
    edges.write_bytes(plain.read_bytes() + b"\nB01:%x[0,1]\n")
    rng = random.Random(0)
    partial.write_bytes(
        b"\n".join(
            line.rsplit(maxsplit=1)[0] + b" ?" if line.strip() and rng.random() < 1 / 3 else line
            for line in gzip.decompress(whole.read_bytes()).splitlines()
        )
    )

    def seconds(data: Path, *flags: object) -> float:
        short, long = (train(data, *flags, "--c2", 1, "--max-iterations", n) for n in (2, 19))
        return float(long.json["seconds"] - short.json["seconds"])

    usual = seconds(whole, "--template", plain)
    cases = [
        ("With B01:%x[0,1]", seconds(whole, "--template", edges)),
        (
            "A third of the labels unknown",
            seconds(partial, "--template", plain, "--unknown-label", "?"),
        ),
    ]
    print_table(
        ["chunk", "An iteration, over a plain one"],
        [(what, f"{time / usual:.2f}") for what, time in cases],
    )


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    print(f"{machine()}\n")
    shapes()
    if SHARED.exists():
        warm_start()
        harder_gradients()
