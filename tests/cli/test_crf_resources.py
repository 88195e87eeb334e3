"""Lexicons, clusters and vectors, and models that must be small."""

import json
import random

import pytest


def made_up_words(rng, count):
    return ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(count)]


def write_texts(path, rng, names, others, cue=""):
    """Each name occurs once, and but for `cue` only a resource can tell it from the other words."""
    with path.open("w") as out:
        for name in names:
            before = " ".join(others.pop() for _ in range(rng.randint(1, 3))) + " "
            before += cue if rng.random() < 0.9 else ""
            span = [len(before), len(before) + len(name), "X"]
            print(
                json.dumps(
                    {
                        "text": f"{before}{name} "
                        + " ".join(others.pop() for _ in range(rng.randint(0, 3))),
                        "label": [span],
                    }
                ),
                file=out,
            )


@pytest.fixture
def words(cli):
    rng = random.Random(1)
    names, others = made_up_words(rng, 1000), made_up_words(rng, 2000)
    rest = others.copy()
    write_texts(cli.directory / "train.jsonl", rng, names[:150], rest)
    write_texts(cli.directory / "test.jsonl", rng, names[150:200], rest)
    return names, others


def f1(cli, *flags):
    cli("crf", "train", "train.jsonl", "-o", "m", *flags)
    for resource in cli.directory.glob("*.txt"):
        resource.unlink()
    return cli.json("crf", "eval", "m", "test.jsonl")["entity_f1"]


@pytest.mark.parametrize("kind", ["lexicon", "clusters", "vectors"])
def test_a_resource_goes_into_the_model_and_finds_unseen_names(cli, words, kind):
    names, others = words
    assert f1(cli) < 0.6
    rng = random.Random(2)
    noise = lambda: " ".join(f"{rng.gauss(0, 1):.3f}" for _ in range(4))  # noqa: E731
    rows = {
        "lexicon": [f"{name.upper()}\tBRAND" for i, name in enumerate(names) if i % 7 or i > 150],
        "clusters": [f"01{i % 2}\t{word}\t5" for i, word in enumerate(names)]
        + [f"1{i % 2}\t{word}\t5" for i, word in enumerate(others)],
        "vectors": ["3000 5"]
        + [f"{w} 2 {noise()}" for w in names]
        + [f"{w} -2 {noise()} " for w in others],
    }[kind]
    (cli.directory / "r.txt").write_text("\r\n".join(rows))
    assert f1(cli, f"--{kind}", "r.txt") > 0.9
    cli("convert", "m", "small", "--max-size", (cli.directory / "m").stat().st_size - 1)
    assert cli.json("crf", "eval", "small", "test.jsonl")["entity_f1"] > 0.9


def test_a_lexicon_of_the_training_entities_does_no_harm(cli):
    rng = random.Random(3)
    names, others = made_up_words(rng, 300), made_up_words(rng, 2000)
    write_texts(cli.directory / "train.jsonl", rng, names[:200], others, cue="by ")
    write_texts(cli.directory / "test.jsonl", rng, names[200:], others, cue="by ")
    plain = f1(cli)
    (cli.directory / "r.txt").write_text("\n".join(names[:200]))
    result = cli.json("crf", "train", "train.jsonl", "-o", "m", "--lexicon", "r.txt")
    assert result["warning_codes"] == ["lexicon_from_training"]
    assert f1(cli, "--lexicon", "r.txt") > plain - 0.02 > 0.8


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        ("--clusters", "01\ta\t1\nword\t01\n", "r.txt:2: expected a cluster's path"),
        ("--vectors", "a 1 2 3\nb 1 2\n", "r.txt:2: expected a word and 3 numbers"),
        ("--vectors", "a " + "1 " * 5000, "more than 4096 numbers"),
        ("--lexicon", "\n\n", "the file has no names"),
        ("--lexicon", "a" * 2000, "r.txt:1: the name is longer than 1000 bytes"),
    ],
)
def test_a_bad_resource_is_refused_by_line(cli, examples, flag, text, message):
    (cli.directory / "r.txt").write_text(text)
    result = cli("crf", "train", examples / "reviews.jsonl", "-o", "m", flag, "r.txt", status=1)
    assert message in result.stderr


def test_a_model_shrinks_to_the_size_asked_for_and_reports_the_cost(cli, examples):
    cli("crf", "train", examples / "ja-pos.train.txt", "-o", "m")
    dev = examples / "ja-pos.test.txt"
    figures = [
        cli.json("convert", "m", size, "--max-size", size, "--dev", dev)
        for size in ("12kB", "100KiB")
    ]
    assert (
        11_000 < figures[0]["after"]["bytes"] == (cli.directory / "12kB").stat().st_size <= 12_000
    )
    assert figures[0]["after"]["features"] < figures[1]["after"]["features"]
    assert (
        figures[0]["after"]["token_accuracy"]
        == cli.json("crf", "eval", "12kB", dev)["token_accuracy"]
    )
    assert figures[1]["after"]["log_loss"] == pytest.approx(
        figures[1]["before"]["log_loss"], rel=0.01
    )
    assert "even without" in cli("convert", "m", "x", "--max-size", "100", status=2).stderr
    assert "such as 2MB" in cli("convert", "m", "x", "--max-size", "big", status=2).stderr
