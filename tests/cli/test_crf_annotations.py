"""What the commands say and do about annotation files. The readers' own tests are in C++."""

import json

import pytest

GOOD = {"id": 1, "text": "To Paris", "label": [[3, 8, "CITY"]], "Comments": []}


def write(cli, *records, name="a.jsonl"):
    (cli.directory / name).write_text("".join(json.dumps(r) + "\n" for r in records), "utf-8")
    return name


def model(cli, *arguments):
    cli("crf", "train", *arguments, "-o", "m")
    return (cli.directory / "m").read_bytes()


def test_a_command_says_which_tool_it_recognised(cli):
    model(cli, write(cli, GOOD, GOOD | {"label": []}))
    assert cli("crf", "eval", "m", "a.jsonl").stderr.endswith(
        "a.jsonl: read as doccano's export, with the labels under 'label'; "
        "1 of 2 texts have no entity\n"
    )
    assert cli("crf", "eval", "m", "a.jsonl", "--quiet").stderr == ""


@pytest.mark.parametrize("command", [["train", "-o", "out"], ["audit"], ["eval", "m"]])
def test_every_command_lists_all_faults_or_keeps_going(cli, command):
    good = [GOOD | {"text": f"To Paris {i}"} for i in range(8)]
    bad = GOOD | {"text": "To"}
    model(cli, write(cli, *good))
    write(cli, bad, *good, bad)
    stopped = cli("crf", *command, "a.jsonl", status=1).stderr
    assert not (cli.directory / "out").exists()
    for message in (stopped, cli("crf", *command, "a.jsonl", "--keep-going").stderr):
        assert "a.jsonl:1: the CITY span" in message
        assert "a.jsonl:10: the CITY span" in message


def test_a_record_that_is_left_out_has_no_bearing_on_the_model(cli):
    clean = model(cli, write(cli, GOOD, GOOD))
    unlabelled = {"text": "To Rome"}
    write(cli, GOOD, GOOD | {"label": [[0, 9, "X"]]}, unlabelled, GOOD)
    assert model(cli, "a.jsonl", "--keep-going") == clean


def test_yes_or_no_answers_teach_their_spans_and_nothing_else(cli):
    def answer(*span):
        return {"text": "Ada saw Oslo", "spans": [span], "answer": "accept", "_view_id": "ner"}

    name = write(cli, answer(0, 3, "PER"), answer(8, 12, "CITY"))
    assert "annotated whole" in cli("crf", "train", name, "-o", "m", status=1).stderr
    whole = {"text": "We saw it", "answer": "accept", "_view_id": "ner_manual"}
    model(cli, name, write(cli, whole, name="b.jsonl"))
    found = cli.json("crf", "tag", "m", input="Ada saw Oslo")
    assert found["labels"] == ["B-PER", "O", "B-CITY"]


def test_json_output_of_a_model_without_entities_is_read_back(cli):
    model(cli, write(cli, {"tokens": ["Ada", "left"], "pos_tags": ["NNP", "VBD"]}))
    (cli.directory / "b.jsonl").write_text(
        cli("crf", "tag", "m", "--json", input="Ada left").stdout
    )
    scores = cli.json("crf", "eval", "m", "b.jsonl")
    assert (scores["token_accuracy"], set(scores["labels"])) == (1, {"NNP", "VBD"})
