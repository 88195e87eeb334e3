"""`suitei convert`, and other toolkits' models on the command line."""

import random
import re

import pytest

PUBLISHED_CRFSUITE_MODELS = [
    "gruut-de-g2p.crf",
    "gruut-es-g2p.crf",
    "pythainlp-blackboard-cls_v1.0.crfsuite",
    "pythainlp-han_solo.crfsuite",
    "pythainlp-thainer_crf_1_5_1.model",
    "sentsplit-ja.model",
    "underthesea-ner_crf_2017_10_12.bin",
    "usaddress.crfsuite",
]


@pytest.fixture
def pycrfsuite():
    return pytest.importorskip("pycrfsuite")


def attribute_file(sequences):
    def field(name, value):
        return name.replace("\\", "\\\\").replace(":", "\\:") + f":{value}"

    def line(token):
        return "\t".join(["_", *(field(*item) for item in token.items())]) + "\n"

    return "\n".join("".join(map(line, sequence)) for sequence in sequences)


def assert_agrees(cli, model, peer, sequences):
    text = attribute_file(sequences)
    output = cli("crf", "tag", model, "--format", "crfsuite", "--marginals", input=text).stdout
    for sequence, block in zip(sequences, output.split("\n\n")[:-1], strict=True):
        rows = [line.split("\t") for line in block.split("\n")]
        assert [row[0] for row in rows] == peer.tag(sequence)
        for t, row in enumerate(rows):
            assert len(row) == 1 + len(peer.labels())
            for label, _, marginal in (cell.rpartition("/") for cell in row[1:]):
                assert float(marginal) == pytest.approx(peer.marginal(label, t), abs=1e-6)


def assert_agrees_through_a_round_trip(cli, pycrfsuite, path):
    peer = pycrfsuite.Tagger()
    peer.open(str(path))
    peer.dump(str(cli.directory / "dump"))
    names = re.findall(r"(?m)^  \(0\) ([^\t\n]*) --> ", (cli.directory / "dump").read_text("utf-8"))
    generator = random.Random(0)

    def token():
        return {name: generator.choice([1, 1, -0.5, 2]) for name in generator.choices(names, k=6)}

    sequences = [[token() for _ in range(length)] for length in range(1, 12)]
    cli("convert", path, "copy.suitei", "--to", "suitei")
    cli("convert", "copy.suitei", "copy", "--to", "crfsuite")
    assert (cli.directory / "copy").read_bytes() == path.read_bytes()
    for model in (path, "copy.suitei"):
        assert_agrees(cli, model, peer, sequences)


@pytest.mark.parametrize("name", PUBLISHED_CRFSUITE_MODELS)
def test_published_models_agree_with_python_crfsuite(cli, pycrfsuite, shared_data, name):
    assert_agrees_through_a_round_trip(cli, pycrfsuite, shared_data / "models-crfsuite" / name)


def test_a_fresh_model_agrees_with_python_crfsuite(cli, pycrfsuite):
    trainer = pycrfsuite.Trainer(verbose=False)
    trainer.append([{"w:é" * size: 1.0, "v": size} for size in range(1, 16)], list("ABC" * 5))
    trainer.train(str(cli.directory / "peer"))
    assert_agrees_through_a_round_trip(cli, pycrfsuite, cli.directory / "peer")


def test_python_crfsuite_opens_a_model_trained_here(cli, pycrfsuite):
    sequences = [[{"x": 1, "v": -2}, {"y:z": 1}]]
    data = "A\tx\tv:-2\nB\ty\\:z\n"
    cli("crf", "train", "-", "--format", "crfsuite", "-o", "ours", input=data)
    assert cli("convert", "ours", "ours.crfsuite").stderr == ""
    peer = pycrfsuite.Tagger()
    peer.open(str(cli.directory / "ours.crfsuite"))
    assert_agrees(cli, "ours", peer, sequences)


def test_what_crfsuite_cannot_hold_is_said(cli, examples):
    data = examples / "entities.train.txt"
    cli("crf", "train", data, "-o", "words")
    assert "cannot hold a template" in cli("convert", "words", "out", "--to", "crfsuite").stderr
    earlier = (cli.directory / "out").read_bytes()
    (cli.directory / "template").write_text("B1:%x[0,0]\n")
    cli("crf", "train", data, "-o", "edges", "--template", "template")
    refusal = cli("convert", "edges", "out", "--to", "crfsuite", status=1).stderr
    assert "transitions that depend on the input" in refusal
    assert (cli.directory / "out").read_bytes() == earlier


def test_faults_are_reported(cli, examples):
    data = examples / "entities.train.txt"
    assert "not a model" in cli("convert", data, "out", status=1).stderr
    cli("crf", "train", data, "-o", "mödel")
    for target in ("suitei", "crfsuite"):
        assert "cannot" in cli("convert", "mödel", "missing/out", "--to", target, status=1).stderr


def test_a_model_in_a_legacy_encoding_tags_bytes(cli):
    header = "version: 100\ncost-factor: 1\nmaxid: 2\nxsize: 1\n"
    text = f"{header}\n助詞\n名詞\n\nU%x[0,0]\n\n0 U私\n\n0\n1\n"
    (cli.directory / "model").write_text(text, "euc-jp")
    output = cli("crf", "tag", "model", "--encoding", "bytes", input="私\n", encoding="euc-jp")
    assert output.stdout == "私\t名詞\n\n"


def test_wapiti_observations_need_no_patterns(cli):
    quarks = "#qrk#2\n1:X,\n1:Y,\n#qrk#2\n2:ua,\n1:b,\n"
    (cli.directory / "model").write_text(f"#mdl#2#2\n#rdr#0/0/0\n{quarks}1=0x1p+1\n5=0x1p+0\n")
    output = cli("crf", "tag", "model", input="ua\nuc b\nuc ud ue\n").stdout
    assert output == "ua\tY\nuc b\tY\nuc ud ue\tX\n\n"


@pytest.mark.parametrize(
    ("model", "data", "right"),
    [
        ("crfpp/grobid-date.crf", "model-inputs/grobid-date.txt.gz", 2502),
        ("crfpp/parscit-genericSect.model", "model-inputs/parscit-genericSect.txt.gz", 1718),
        ("wapiti/grobid-date.wapiti.gz", "model-inputs/grobid-date.txt.gz", 2505),
        ("wapiti/wapiti-ruby-ch.mod.gz", "conll2000/test.txt.gz", 45635),
    ],
)
def test_converted_models_score_as_their_own_taggers_do(cli, shared_data, model, data, right):
    cli("convert", shared_data / f"models-{model}", "model")
    result = cli.json("crf", "eval", "model", shared_data / data)
    assert round(result["token_accuracy"] * result["tokens"]) == right
