"""Sequence files and templates as people save them, through the command line."""

import gzip
import resource
import select
import subprocess
import unicodedata

import pytest


@pytest.fixture
def japanese(examples):
    return (examples / "ja-pos.train.txt").read_text("utf-8")


def trained(cli, data, *options):
    """The bytes of the model that these bytes of data give."""
    (cli.directory / "data").write_bytes(data)
    cli("crf", "train", "data", "-o", "model", "--threads", 1, *options)
    return (cli.directory / "model").read_bytes()


def labels(output):
    return [line.split("\t")[-1] for line in output.splitlines() if line]


def test_the_japanese_sample_tags_an_unseen_sentence(cli, japanese):
    words = ["私", "は", "日本人", "です"]
    assert "".join(words) not in "".join(line.split("\t")[0] for line in japanese.splitlines())
    trained(cli, japanese.encode())
    output = cli("crf", "tag", "model", input="\n".join(words)).stdout
    assert labels(output) == ["名詞", "助詞", "名詞", "助動詞"]


SAVED_FORMS = {
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "spaces": lambda text: text.replace("\t", "  ").rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "spreadsheet": lambda text: ("単語\t品詞\n" + text.replace("\n\n", "\n\t\n")).encode(),
    "documents": lambda text: text.replace("\n\n", "\n\n-DOCSTART- O\n\n# a note\n").encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_same_model(cli, japanese, form):
    assert trained(cli, SAVED_FORMS[form](japanese)) == trained(cli, japanese.encode())


@pytest.mark.parametrize("encoding", ["CP932", "EUC-JP", "UTF-16"])
def test_other_encodings_need_their_name(cli, japanese, encoding):
    template = "U語:%x[0,0]\nB\n"
    (cli.directory / "utf8").write_text(template, "utf-8")
    (cli.directory / "other").write_text(template, encoding)
    expected = trained(cli, japanese.encode(), "--template", "utf8")
    for template_options in (["other"], ["utf8", "--lexicon-encoding", "UTF-8"]):
        options = ("--template", *template_options, "--encoding", encoding)
        assert trained(cli, japanese.encode(encoding), *options) == expected
    message = cli("crf", "train", "data", "-o", "model", status=1).stderr
    assert "data:1:" in message
    assert "--encoding" in message


def test_a_model_remembers_its_conllu_field(cli):
    rest = "\t_\t_\t_\t_\t_\n"
    text = (
        f"# text = don't\n1-2\tdon't\t_\t_\t_{rest}1\tdo\t_\tAUX\tVB{rest}2\tn't\t_\tPART\tRB{rest}"
    )
    (cli.directory / "a.conllu").write_text(text)
    cli("crf", "train", "a.conllu", "-o", "model", "--label-field", "XPOS")
    assert cli.json("crf", "eval", "model", "a.conllu")["token_accuracy"] == 1
    lines = text.splitlines()
    expected = [*lines[:2], lines[2] + "\tVB", lines[3] + "\tRB", ""]
    assert cli("crf", "tag", "model", "a.conllu").stdout.splitlines() == expected
    assert "--format conllu" in cli("crf", "tag", "model", input=text, status=1).stderr


def test_unknown_and_candidate_labels_make_no_class(cli):
    options = ("--unknown-label", "?", "--label-separator", "|")
    trained(cli, b"a A\nb ?\n\nb B\nc A|B\n", *options)
    assert cli.json("crf", "train", "data", "-o", "model", *options)["labels"] == 2
    forced = cli("crf", "tag", "model", "--allowed-column", 1, input="a B\nb *\n").stdout
    assert labels(forced)[0] == "B"


def test_a_pipe_is_answered_sentence_by_sentence(cli, japanese):
    trained(cli, japanese.encode())
    command = [cli.path, "crf", "tag", cli.directory / "model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tagger:
        for word, label in [("私", "名詞"), ("は", "助詞")]:
            tagger.stdin.write(f"{word}\n\n".encode())
            tagger.stdin.flush()
            assert select.select([tagger.stdout], [], [], 30)[0]
            assert tagger.stdout.read1().decode() == f"{word}\t{label}\n\n"


def memory_cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


@pytest.mark.parametrize(
    ("make_data", "template", "message"),
    [
        (lambda: b"a" * (70 << 20), "U%x[0,0]", "longer than 64 MiB"),
        (lambda: b"a " * (8 << 20), "U%x[0,0]", "more than 1000 columns"),
        (lambda: b"".join(b"a %d\n" % i for i in range(10_001)), "U%x[0,0]", "10000 labels"),
        (lambda: b"a A\n", "U\n" * 10_001, "more than 10000 rules"),
        (lambda: b"a" * (1 << 20) + b" A\n", "U" + "%x[0,0]" * 2000, "needs about"),
    ],
    ids=["line", "columns", "labels", "rules", "attributes"],
)
def test_limits_are_refused_within_a_memory_cap(cli, make_data, template, message):
    (cli.directory / "data").write_bytes(make_data())
    (cli.directory / "template").write_text(template)
    command = ("crf", "train", "data", "-o", "model", "--template", "template", "--threads", 1)
    assert message in cli(*command, status=1, preexec_fn=memory_cap, timeout=60).stderr


@pytest.mark.parametrize(
    ("template", "c1", "features", "objective", "digits"),
    [
        ("small.template", 0, 37_965, 980.50576, 1e-3),
        ("small.pattern", 0.25, 27_480, 1027.59, 1e-2),
    ],
)
def test_training_reaches_the_recorded_optimum(
    cli, shared_data, template, c1, features, objective, digits
):
    folder = shared_data / "expected"
    options = ("--template", folder / template, "--features", "all", "--c1", c1, "--c2", 0.5)
    result = cli.json("crf", "train", folder / "small.train.gz", "-o", "model", *options)
    assert result["features"] == features
    assert result["objective"] == pytest.approx(objective, abs=digits)


@pytest.mark.parametrize(
    ("c1", "c2", "minimum"), [(0, 0.125, 3.670271), (1, 0, 10.628688), (0.25, 0.125, 6.898216)]
)
@pytest.mark.parametrize("template", ["U:%x[0,0]\nB\n", "u:%x[0,0]\nb\n"])
def test_penalties_give_the_minimum_that_all_three_toolkits_reach(cli, template, c1, c2, minimum):
    data = "the O\nred B\nfox I\n\na O\nfox B\nran O\n\nred B\nfox I\nran O\n\nthe O\nfox B\n"
    (cli.directory / "template").write_text(template)
    options = ("--template", "template", "--features", "all", "--c1", c1, "--c2", c2)
    result = cli.json("crf", "train", "-", "-o", "model", *options, input=data)
    assert result["objective"] == pytest.approx(minimum, abs=1e-5)
