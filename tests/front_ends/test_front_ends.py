"""The same job gives the same model and answers from the command line, Python and C++."""

import functools
import itertools
import json
import math
import shutil
import subprocess
import warnings
from pathlib import Path

import pytest

import suitei

# The same as in cpp_front_end.cpp.
JOBS = {
    "template": (
        "entities.txt",
        {"dev": "dev.txt", "template": "window.template", "c1": 0.05, "patience": 2},
    ),
    "text": ("reviews.jsonl", {"max_iterations": 3}),
    "cp932": ("ja.cp932", {"encoding": "CP932", "lexicon": "words.cp932"}),
    "cp932 template": ("ja.cp932", {"encoding": "CP932", "template": "template.cp932"}),
    "analyser": ("ja.txt", {"segment": True}),
    "segmenter": ("jobs.jsonl", {"segmenter": "ja.suitei"}),
    "segmenter of columns": ("ja.txt", {"segmenter": "ja.suitei"}),
    "ml with c2": ("entities.txt", {"estimate": "ml", "c2": 1}),
}
REFUSALS = {"segmenter of columns": "needs annotated text", "ml with c2": "c2 must be 0"}


@pytest.fixture(autouse=True)
def files(cli, examples, monkeypatch):
    monkeypatch.chdir(cli.directory)
    for source, name in {
        "entities.train.txt": "entities.txt",
        "entities.test.txt": "dev.txt",
        "ja-pos.train.txt": "ja.txt",
        "window.template": "window.template",
        "reviews.jsonl": "reviews.jsonl",
    }.items():
        shutil.copy(examples / source, name)
    Path("ja.cp932").write_text(Path("ja.txt").read_text("utf-8"), "cp932")
    Path("words.cp932").write_text("学生\t職業\n", "cp932")
    Path("template.cp932").write_text("U単語:%x[0,0]\nB\n", "cp932")
    Path("jobs.jsonl").write_text(json.dumps({"text": "私は学生です", "label": [[2, 4, "JOB"]]}))


@pytest.fixture
def cpp(cli):
    program = cli.path.parent / "tests/cpp_front_end"
    if not program.exists():
        pytest.skip("cpp_front_end is not built beside the program")

    def run(job, text=""):
        done = subprocess.run([program, job], input=text.encode(), capture_output=True, check=True)
        return json.loads(done.stdout)

    return run


def command_for(cli, job):
    data, params = JOBS[job]
    if "segmenter" in params:
        cli("crf", "train", "ja.txt", "--segment", "-o", "ja.suitei")
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in params.items()
    ]
    return "crf", "train", data, *flags, "-o", "cli.suitei"


@pytest.mark.parametrize("job", [job for job in JOBS if job not in REFUSALS])
def test_training_gives_the_same_model_and_warnings(cli, cpp, job):
    printed = cli.json(*command_for(cli, job))["warnings"]
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        model = suitei.Tagger.train(JOBS[job][0], **JOBS[job][1]).crf.to_bytes()
    assert printed == [str(warning.message) for warning in raised] == cpp(job)
    assert model == Path("cli.suitei").read_bytes() == Path("cpp.suitei").read_bytes()


@pytest.mark.parametrize("job", REFUSALS)
def test_what_one_refuses_all_do(cli, cpp, job):
    data, params = JOBS[job]
    printed = cli(*command_for(cli, job), status=2).stderr
    with pytest.raises(suitei.InvalidArgument, match=REFUSALS[job]) as from_files:
        suitei.Tagger.train(data, **params)
    with pytest.raises(suitei.InvalidArgument) as from_lists:
        suitei.CRF(**params).fit(*suitei.read_columns(data))
    assert str(from_files.value) == str(from_lists.value) == cpp(job)
    assert printed == f"error: {from_files.value}\n"


def test_tuning_gives_the_same_trials_and_model(cli, cpp):
    flags = ["--c1", 0, "--c2", "0.1,1", "--folds", 2]
    trials = cli.json("crf", "tune", "entities.txt", "-o", "cli.suitei", *flags)["trials"]
    crf = suitei.CRF().tune(*suitei.read_columns("entities.txt"), c1=0, c2=[0.1, 1], folds=2)
    losses = [trial["log_loss"] for trial in trials]
    assert losses == [trial.log_loss for trial in crf.trials_] == cpp("tune")
    assert crf.to_bytes() == Path("cli.suitei").read_bytes() == Path("cpp.suitei").read_bytes()


def test_an_audit_lists_the_same_doubts(cli, cpp):
    printed = cli.json("crf", "audit", "entities.txt", "--folds", 2)["doubts"]
    listed = [[d["line"], d["suggested"], d["suggested_probability"]] for d in printed]
    doubts = suitei.Tagger.audit("entities.txt", folds=2)
    assert listed == [[d.line, d.suggested, d.suggested_probability] for d in doubts] != []
    assert listed == cpp("audit")
    from_lists = suitei.CRF().audit(*suitei.read_columns("entities.txt"), folds=2)
    assert [doubt[2:] for doubt in from_lists] == [doubt[2:] for doubt in doubts]


def test_the_options_for_reading_reach_every_job(cli, capsys):
    spans = [{"start": 3, "end": 7, "label": "CITY"}]
    records = [
        {"text": text, "spans": spans, "answer": "accept"} for text in ("To Rome", "In Oslo", "Hi")
    ]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))
    for command, call in [
        (["train", "-o", "m"], suitei.Tagger.train),
        (["audit", "--folds", 2], functools.partial(suitei.Tagger.audit, folds=2)),
    ]:
        cli("crf", *command, "a.jsonl", status=1)
        printed = cli("crf", *command, "a.jsonl", "--keep-going").stderr
        with pytest.raises(suitei.InputError):
            call("a.jsonl")
        with pytest.warns(suitei.SuiteiWarning) as raised:
            call("a.jsonl", keep_going=True, verbose=True)
        assert f"warning: {raised[0].message}\n" in printed
        note = next(line for line in printed.splitlines() if "Prodigy" in line)
        assert note in capsys.readouterr().err


def test_a_repeated_sentence_never_vouches_for_itself():
    # Each word has its own label, so only a copy in another fold could reveal it.
    X, y = [[{f"w{k}": 1}] for k in range(20)] * 5, [["AB"[k % 2]] for k in range(20)] * 5
    (trial,) = suitei.CRF().tune(X, y, c1=0, c2=0.01).trials_
    assert trial.log_loss == pytest.approx(math.log(2))
    assert len(suitei.CRF(c2=0.01).audit(X, y)) == 50


def test_a_long_text_gets_the_same_answers_under_the_saved_decoding(cli, cpp):
    saved = {"decoder": "marginal", "scheme": "bio", "forbidden_transitions": [("B-DISH", "O")]}
    suitei.Tagger.train("reviews.jsonl", **saved).save("saved.suitei")
    text = "😋 We had the pho in Lima today. " * 300
    record = cli.json("crf", "tag", "saved.suitei", "--recall-bias", 1, "--nbest", 4, input=text)
    document = suitei.Tagger.load("saved.suitei", recall_bias=1)(text, nbest=4)
    keys = ("type", "start_char", "end_char", "probability")
    printed = {
        "labels": record["labels"],
        "confidence": record["confidence"],
        "entities": [[entity[key] for key in keys] for entity in record["entities"]],
        "nbest": [[path["labels"], path["log_probability"]] for path in record["nbest"]],
    }
    assert printed == cpp("tag", text)
    assert printed == {
        "labels": document.labels,
        "confidence": document.confidence,
        "entities": [[getattr(entity, key) for key in keys] for entity in document.entities],
        "nbest": list(map(list, document.nbest)),
    }
    assert ("B-DISH", "O") not in itertools.pairwise(document.labels)
    lifted = suitei.Tagger.load("saved.suitei", forbidden_transitions=None)(text)
    assert ("B-DISH", "O") in itertools.pairwise(lifted.labels)

    columns = cli("crf", "tag", "saved.suitei", "--nbest", 4, input=text).stdout.split("\n\n")[:-1]
    listed = [[line.split("\t")[1] for line in block.split("\n")[1:]] for block in columns]
    assert listed == [labelling.labels for labelling in document.nbest]


def test_the_best_labellings_of_a_long_text_are_the_best_joins_of_its_parts():
    # So much white space leaves no token near a cut, and the pieces then share nothing.
    tagger = suitei.Tagger.train("reviews.jsonl")
    parts = [f"We had {dish}" + " " * 15_000 + ".\n\n" for dish in ("pho", "the ramen", "Lima")]
    joins = [
        ([*a.labels, *b.labels, *c.labels], a[1] + b[1] + c[1])
        for a, b, c in itertools.product(*(tagger(part, nbest=20).nbest for part in parts))
    ]
    assert tagger("".join(parts), nbest=20).nbest == sorted(joins, key=lambda join: -join[1])[:20]
