"""What `crf tag` keeps of its input, and what it takes to write it."""

import json
import subprocess
import sys
import unicodedata

import pytest

TEXT = "We had the ramen in Sapporo"


@pytest.fixture
def tag(cli, examples):
    cli("crf", "train", examples / "reviews.jsonl", "-o", "m")
    return lambda *arguments, **options: cli("crf", "tag", "m", *arguments, **options)


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def test_a_record_keeps_its_own_label_wherever_there_is_room(cli, tag):
    (cli.directory / "a.jsonl").write_text(json.dumps({"text": TEXT, "label": "positive", "n": 1}))
    spans, doccano, (task,) = (
        json.loads(tag("a.jsonl", "--output-format", form).stdout, object_pairs_hook=unique_keys)
        for form in ("spans", "doccano", "label-studio")
    )
    assert (spans["label"], spans["n"], len(spans["spans"])) == ("positive", 1, 2)
    assert task["data"] == {"text": TEXT, "label": "positive", "n": 1}
    assert doccano == {"text": TEXT, "n": 1, "label": [[11, 16, "DISH"], [20, 27, "CITY"]]}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"text": TEXT}),
        "\n" + json.dumps([{"data": {"text": TEXT}}], indent=1),
        json.dumps([TEXT, {"entities": []}]),
    ],
)
def test_piped_json_is_never_taken_for_prose_unasked(tag, text):
    refusal = tag(input=text, status=1)
    assert "--format spans" in refusal.stderr
    assert "ramen" not in refusal.stdout
    assert json.loads(tag("--format", "spans", "--json", input=text).stdout)["text"] == TEXT
    assert '"\t' in tag("--format", "text", input=text).stdout


def test_nor_is_it_taken_for_columns(cli):
    refusal = cli("crf", "train", "-", "-o", "m", input='{"text": "a", "spans": []}', status=1)
    assert "--format spans" in refusal.stderr


@pytest.mark.parametrize("text", ["{a} set", '["sic"] he said', "[1] Smith", '{"quoted"}', "["])
def test_prose_may_start_with_a_bracket(tag, text):
    assert json.loads(tag("--json", input=text).stdout)["text"] == text


def test_conllu_is_composed(tag):
    output = tag("--output-format", "conllu", input="Cafe\u0301 in Lima").stdout
    assert output.startswith("# sent_id = 1\n# text = Caf\xe9 in Lima\n1\tCaf\xe9\t")
    assert unicodedata.is_normalized("NFC", output)


def test_long_records_stay_whole_and_in_order(tag):
    texts = ["a " * 40_000, "pho", "b " * 40_000, "Lima"]
    output = tag("--json", "--threads", 4, input="\n".join(texts)).stdout
    assert [json.loads(line)["tokens"] for line in output.splitlines()] == [
        text.split() for text in texts
    ]


def test_a_long_line_takes_memory_near_the_size_of_its_output(cli, tag):
    def peak_bytes(repeats):
        (cli.directory / "in").write_text(f"{TEXT}. " * repeats)
        # A small parent, since a child's peak starts from its parent's.
        code = """if True:
            import resource, subprocess, sys
            subprocess.run(sys.argv[1:], stdout=open("out", "w"), check=True)
            print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
        """
        command = [sys.executable, "-c", code, cli.path, "crf", "tag", "m", "in", "--json"]
        return 1024 * int(subprocess.check_output(command, cwd=cli.directory))

    growth = -peak_bytes(1000) + peak_bytes(70_000)
    assert growth < 2 * (cli.directory / "out").stat().st_size
