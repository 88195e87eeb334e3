"""Raw Japanese beside MeCab: the same bytes, accuracy, speed and start-up.

usage: analyser.py [plain] [python] [accuracy] [trained] [entities]

It needs Debian's mecab, mecab-ipadic-utf8, mecab-jumandic-utf8 and `time`; and from PyPI
unidic-lite, and for the part `python` fugashi and vibrato.
"""

import gzip
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from common import CACHE, PROGRAM, SHARED, machine, print_table, run, suitei

DATA = SHARED / "data"
IPADIC = Path("/var/lib/mecab/dic/ipadic-utf8")
JUMAN = Path("/var/lib/mecab/dic/juman-utf8")
MODEL = CACHE / "juman.suitei"
TEXT, SENTENCE = CACHE / "japanese.txt", CACHE / "sentence.txt"


def sentences() -> Iterator[str]:
    """All the Japanese text among the public corpora."""
    for path in sorted([*DATA.glob("ja-wac/*.pos.txt.gz"), *DATA.glob("ja-gsd-ner/*.gz")]):
        for rows in gzip.decompress(path.read_bytes()).decode().split("\n\n"):
            yield "".join(row.split("\t")[0] for row in rows.split("\n"))
    for path in sorted(DATA.glob("ud-ja-gsd/*.gz")):
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")
        yield from (line[len("# text = ") :] for line in lines if line.startswith("# text = "))
    for path in sorted(DATA.glob("ja-wikipedia-ner/*.gz")):
        yield from (record["text"] for record in json.loads(gzip.decompress(path.read_bytes())))


def speed_up(peer: list[object], ours: list[object], text: Path, repeats: int) -> str:
    ratios = (
        run(*peer, text, keep_output=False).seconds / run(*ours, text, keep_output=False).seconds
        for _ in range(repeats)
    )
    return f"{statistics.median(ratios):.2f}x"


def plain() -> None:
    import unidic_lite

    rows = []
    for name, folder in {"IPAdic": IPADIC, "JUMAN": JUMAN, "UniDic": unidic_lite.DICDIR}.items():
        peer: list[object] = ["mecab", "-d", folder]
        ours = [PROGRAM, *peer, "--threads", 1]
        outputs = (run(*command, TEXT).stdout.split("EOS\n") for command in (peer, ours))
        differing = sum(a != b for a, b in zip(*outputs, strict=True))
        speeds = speed_up(peer, ours, TEXT, 3), speed_up(peer, ours, SENTENCE, 15)
        labelled = speed_up(peer, [PROGRAM, "crf", "tag", folder], SENTENCE, 5)
        rows.append([name, differing, *speeds, labelled])
    print_table(["", "sentences that differ", "speed", "one sentence", "with crf tag"], rows)


def python() -> None:
    import fugashi
    import vibrato

    from suitei import Tagger

    def source(name: str) -> str:
        paths = sorted(Path("/usr/share/mecab/dic/ipadic").glob(name))
        return "".join(path.read_text("euc-jp") for path in paths)

    ours = Tagger.load(IPADIC, threads=1)
    mecab = fugashi.GenericTagger(f"-r /dev/null -d {IPADIC}")
    rust = vibrato.Vibrato.from_textdict(
        *map(source, ("*.csv", "matrix.def", "char.def", "unk.def"))
    )
    jobs: dict[str, Callable[[str], object]] = {
        "suitei": lambda line: [(str(word), word.label) for word in ours(line).tokens],
        "fugashi": lambda line: [(word.surface, word.feature[0]) for word in mecab(line)],
        "Vibrato": lambda line: [(word.surface(), word.feature()) for word in rust.tokenize(line)],
    }
    lines = TEXT.read_text("utf-8").split("\n")[:20_000]
    rows = []
    for name, job in jobs.items():
        start = time.process_time()
        for line in lines:
            job(line)
        rows.append([name, f"{time.process_time() - start:.2f}"])
    print_table(["words and tags from Python", "seconds"], rows)


def accuracy() -> None:
    corpus, test = (DATA / f"ja-wac/{split}.pos.txt.gz" for split in ("train", "test"))
    hundred = CACHE / "hundred.txt"
    blocks = gzip.decompress(corpus.read_bytes()).decode().split("\n\n")
    hundred.write_text("\n\n".join(random.Random(0).sample(blocks, 100)), "utf-8")
    rows = []
    for name, model, data in (
        ("JUMAN as it is", JUMAN, []),
        ("and 100 sentences", CACHE / "hundred.suitei", [hundred, "--lexicon", JUMAN]),
        ("and the corpus", MODEL, [corpus, "--lexicon", JUMAN]),
        ("the corpus alone", CACHE / "characters.suitei", [corpus]),
    ):
        costs = []
        if data:
            training = suitei("crf", "train", *data, "--segment", "-o", model, "--quiet")
            size = model.stat().st_size / 2**20
            costs = [f"{training.seconds:.1f}", f"{training.peak_mb:.0f}", f"{size:.0f}"]
        scores = suitei("crf", "eval", model, test, "--from-text", "--json", "--quiet").json
        f1 = [f"{100 * scores[key]:.2f}" for key in ("word_f1", "tagged_word_f1")]
        rows.append([name, *f1, *(costs or [""] * 3)])
    print_table(["", "words", "tagged", "training s", "peak MB", "model MB"], rows)


def trained() -> None:
    def row(name: str, flags: list[object], own: list[object], text: Path) -> list[str]:
        ours = [PROGRAM, "crf", "tag", MODEL, "--output-format", *own]
        return [name, speed_up(["mecab", "-d", JUMAN, *flags], ours, text, 3)]

    rows = [
        row("words, tags and fields", [], ["mecab", "--threads", 1], TEXT),
        row("the same on two threads", [], ["mecab", "--threads", 2], TEXT),
        row("words alone", ["-Owakati"], ["wakati", "--threads", 1], TEXT),
        row("one sentence", [], ["mecab"], SENTENCE),
    ]
    print_table(["the trained model", "speed"], rows)


def entities() -> None:
    corpus, test = (DATA / f"ja-wikipedia-ner/{split}.json.gz" for split in ("train", "test"))
    model = CACHE / "entities.suitei"
    for segmenter in (IPADIC, MODEL):
        suitei("crf", "train", corpus, "--segmenter", segmenter, "-o", model, "--quiet")
        scores = suitei("crf", "eval", model, test, "--json", "--quiet").json
        print(f"ja-wikipedia-ner with {segmenter.name}: entity F1 {100 * scores['entity_f1']:.2f}")


if __name__ == "__main__":
    CACHE.mkdir(parents=True, exist_ok=True)
    lines = list(sentences())
    TEXT.write_text("\n".join(random.Random(0).sample(lines * 3, 3 * len(lines))) + "\n", "utf-8")
    SENTENCE.write_text("資料を送りました。\n", "utf-8")
    print(f"{machine()}; {len(lines):,} sentences, three times over\n")
    for part in (plain, python, accuracy, trained, entities):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            if part in (trained, entities) and not MODEL.exists():
                accuracy()
            part()
