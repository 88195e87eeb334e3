"""Files that are probably not what was meant give the clean result, or a message with the cause."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import zipfile
import zlib

import pytest

SENTENCES = [
    "Ada\tB-PER\nLovelace\tI-PER\nleft\tO\nKyoto\tB-LOC\n",
    "We\tO\nsaw\tO\nNew York\tB-LOC\n \tO\ntoday\tO\n",
    "Alan\tB-PER\nlikes\tO\nOsaka\tB-LOC\n",
]
CLEAN = "\n".join(SENTENCES)
HEADER = "words\tner_tags\n"


def train(cli, data, *options, status=0):
    (cli.directory / "data").write_bytes(data if isinstance(data, bytes) else data.encode())
    return cli("crf", "train", "data", "-o", "model", "--json", *options, status=status)


def model_of(cli, data, *options):
    assert train(cli, data, *options).stderr == ""
    return (cli.directory / "model").read_bytes()


HARMLESS = {
    "ideographic space": CLEAN.replace("B-LOC\n", "B-LOC\u3000\n", 1),
    "no-break space": CLEAN.replace("\tO\n", "\t\u00a0O\u00a0\n", 1),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header": HEADER + CLEAN,
    "joined": "".join(f"\ufeff{HEADER}{sentence}" for sentence in SENTENCES),
    "joined with blank lines": "\n".join(HEADER + sentence for sentence in SENTENCES),
    "joined with marks": "\n".join(f"\ufeff{sentence}" for sentence in SENTENCES),
    "form feed": "\f\n".join(SENTENCES),
    "end of file mark": CLEAN + "\x1a",
    "padded gzip": gzip.compress(CLEAN.encode()) + bytes(512),
}


@pytest.mark.parametrize("form", HARMLESS)
def test_harmless_forms_give_the_clean_model(cli, form):
    assert model_of(cli, HARMLESS[form]) == model_of(cli, CLEAN)


SUSPECT = [
    (CLEAN + "\nNara\tB-Loc\n", "similar_labels", "data:16: the label 'B-Loc' (count 1)"),
    (CLEAN + "\nNara\tB_LOC\n", "similar_labels", "'B-LOC' (count 3)"),
    (CLEAN + "\nNara\tB-\uff2cOC.\n", "similar_labels", "(count 1) is learnt apart from 'B-LOC'"),
    (CLEAN + "and\to\n", "similar_labels", "data:15: the label 'o'"),
    (CLEAN + "and\t0\n", "similar_labels", "'O' (count 6)"),
    ("a O\nb O\n\nc O\n", "one_label", "every label is 'O'"),
    ("".join(f"w{i % 3} {i}\n" for i in range(40)), "many_labels", "words or numbers"),
    ("".join(f"N word{i}\n" for i in range(40)), "many_labels", "40 distinct labels"),
    ("".join(f"w {i % 20}.5\n" for i in range(200)), "many_labels", "measurements"),
    (CLEAN.replace("\n", "\n\n"), "single_tokens", "not after every token"),
]


@pytest.mark.parametrize(("data", "code", "message"), SUSPECT, ids=[case[2] for case in SUSPECT])
def test_suspect_labels_bring_a_warning(cli, data, code, message):
    result = train(cli, data, "--format", "columns")
    assert message in result.stderr
    assert json.loads(result.stdout)["warning_codes"] == [code]


def swapped(text):
    return "\n".join("\t".join(line.split("\t")[::-1]) for line in text.split("\n"))


MISLAID = [
    (swapped(CLEAN.replace(" \tO\n", "")), "the columns seem to be swapped"),
    ("".join(f"{'NV'[i % 2]} word{i}\n" for i in range(40)), "the first has 2 different values"),
    ("".join(f"w {i % 20}.5\n" for i in range(200)), "measurements, not labels"),
    (CLEAN.replace("\n", "\n\n"), "a blank line follows every token"),
]


@pytest.mark.parametrize(("data", "message"), MISLAID, ids=[case[1] for case in MISLAID])
def test_mislaid_columns_are_refused(cli, data, message):
    assert message in train(cli, data, status=1).stderr


def test_swapped_parts_of_speech_are_refused(cli, examples):
    data = swapped((examples / "ja-pos.train.txt").read_text("utf-8"))
    assert "swapped" in train(cli, data, status=1).stderr


def test_words_may_be_classified_one_by_one(cli):
    data = "".join(f"word{i}\t{'AB'[i % 2]}\n\n" for i in range(10))
    assert json.loads(train(cli, data).stdout)["warning_codes"] == ["single_tokens"]


def test_training_can_leave_out_malformed_sequences(cli):
    clean = model_of(cli, CLEAN)
    data = "\n".join([SENTENCES[0], "Nara\tB-LOC\nalone\n", *SENTENCES[1:]])
    assert "data:7: found 1 column" in train(cli, data, status=1).stderr
    report = json.loads(train(cli, data, "--keep-going").stdout)
    assert report["warning_codes"] == ["faulty_records"]
    assert "data:7: found 1 column" in report["warnings"][0]
    assert (cli.directory / "model").read_bytes() == clean


MECAB = {
    "UniDic": "記号\tキゴー\tキゴウ\t記号\t名詞-普通名詞-一般\t\t\n"
    "は\tワ\tハ\tは\t助詞-係助詞\t\t\nEOS\n",
    "ChaSen": "記号\tキゴウ\t記号\t名詞-普通名詞\t\t\nは\tハ\tは\t助詞-係助詞\t\t\nEOS\n",
}


@pytest.mark.parametrize("layout", MECAB)
def test_mecab_s_fields_may_stand_between_tabs(cli, layout):
    columns = "記号\t名詞-普通名詞\nは\t助詞-係助詞\n"
    assert model_of(cli, MECAB[layout], "--format", "mecab") == model_of(cli, columns)
    refusal = train(cli, "は\tワ\tハ\tは\nEOS\n", "--format", "mecab", status=1)
    assert "none is a part of speech" in refusal.stderr


def test_the_examples_bring_no_warning(cli, examples):
    for path in examples.glob("*.train.txt"):
        assert train(cli, path.read_bytes()).stderr == ""


def zipped(member):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(member, CLEAN)
    return archive.getvalue()


REFUSED = [
    ('{"tokens": ["a"], "tags": ["O"]}\n' * 3, "JSON Lines"),
    ("Ada|B-PER Lovelace|I-PER\nAlan|B-PER left|O\n", "word|label"),
    ("Ada/NNP left/VBD\nAlan/NNP left/VBD Kyoto/NNP\n", "word/label"),
    (zipped("data.txt"), "a zip archive"),
    (zipped("xl/workbook.xml"), "an Excel workbook"),
    (bz2.compress(CLEAN.encode()), "bzcat"),
    (lzma.compress(CLEAN.encode()), "xzcat"),
    (zlib.compress(b"\x86\xa7version\xa30.1\xa5attrs"), "spaCy's DocBin"),
    (b"PAR1\x15\x04\x15\x00\xff", "a Parquet file"),
    (b"<stata_dta><header><release>118</release>\x00\x01", "a Stata file"),
    ("私\tA\n".encode() + "私\tB\n".encode("cp932"), "--encoding bytes"),
]


@pytest.mark.parametrize(("data", "message"), REFUSED, ids=[case[1] for case in REFUSED])
def test_other_formats_are_refused_by_name(cli, data, message):
    assert message in train(cli, data, status=1).stderr
    assert message in train(cli, data, "--format", "columns", status=1).stderr


@pytest.mark.parametrize("rule", ["U01:\uff05x[0,0]", "U01:%x[0,0]/\uff05x[1,0]", "U01:x[0,0]"])
def test_a_macro_needs_its_ascii_percent_sign(cli, rule):
    (cli.directory / "rules").write_text(f"U00:%x[0,0]\n{rule}\n", "utf-8")
    assert "rules:2: a macro" in train(cli, CLEAN, "--template", "rules", status=1).stderr


def tagged(cli, text, *options):
    output = cli("crf", "tag", "model", "--json", *options, input=text).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_label_studios_placeholders_are_no_features(cli):
    plain = "Ada B-PER\nleft O\n\nAlan B-PER\nsaw O\nKyoto B-LOC\n"
    exported = "-DOCSTART- -X- O\n" + plain.replace(" ", " -X- _ ")
    assert model_of(cli, plain) == model_of(cli, exported)
    for text in ("Ada\nleft\n", "Ada -X- _\nleft -X- _\n", "Ada -X- _ O\nleft -X- _ O\n"):
        assert tagged(cli, text)[0]["labels"] == ["B-PER", "O"]


def test_tokens_with_spaces_are_tagged_as_they_were_learnt(cli):
    train(cli, CLEAN)
    for tokens in (["We", " ", "today"], ["New York"], ["San Jose"], ["New York", "New York"]):
        assert [found["tokens"] for found in tagged(cli, "\n".join(tokens))] == [tokens]
    assert tagged(cli, "Ada NNP\nleft VBD\n")[0]["tokens"] == ["Ada", "left"]
    train(cli, SENTENCES[0])
    assert len(tagged(cli, "Ada\n \nleft\n")) == 2


def test_a_pipe_can_outlive_malformed_sequences(cli):
    train(cli, "Ada N B-PER\nleft V O\n")
    command = [cli.path, "crf", "tag", "model", "--json", "--keep-going"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cli.directory, **pipes) as process:

        def answer(sequence):
            process.stdin.write(sequence + b"\n")
            process.stdin.flush()
            return json.loads(process.stdout.readline())

        assert "input:1: found 1 column" in answer(b"Ada\n")["error"]
        assert answer(b"Ada N\nleft V\n")["labels"] == ["B-PER", "O"]
        assert "input:8: found 1 column" in answer(b"Ada N\nAda N\nleft\n")["error"]
        assert "not valid UTF-8" in answer(b"\xff N\n")["error"]
        assert answer(b"Ada N\n")["line"] == 12
    assert process.returncode == 0


def test_rank_lists_each_sequence_once_with_its_id(cli):
    train(cli, CLEAN)
    pool = "# id = 7\nAda\nleft\n\nKyoto\n\n# id = 8\nAda\nleft\n"
    lines = cli("crf", "rank", "model", "--json", input=pool).stdout.splitlines()
    ranked = {entry["text"]: entry.get("id") for entry in map(json.loads, lines)}
    assert (len(lines), ranked) == (2, {"Ada left": "7", "Kyoto": None})
    assert [found.get("id") for found in tagged(cli, pool)] == ["7", None, "8"]


def test_a_model_says_when_it_knows_nothing_of_its_input(cli):
    (cli.directory / "rules").write_text("U0:%x[0,0]\nB\n")
    train(cli, CLEAN, "--template", "rules")
    assert cli("crf", "tag", "model", input=CLEAN * 5).stderr == ""
    strangers = "".join(f"x{i}\ny{i}\nz{i}\n\n" for i in range(10))
    assert "knows only 0 of" in cli("crf", "tag", "model", input=strangers).stderr


def test_a_model_in_another_encoding_says_so(cli):
    data = "私\tA\n学生\tB\n".encode("euc-jp")
    (cli.directory / "rules").write_text("U0:%x[0,0]\nB\n")
    train(cli, data, "--template", "rules", "--encoding", "bytes")
    refusal = cli("crf", "eval", "model", "data", "--encoding", "EUC-JP", status=1)
    assert "not UTF-8" in refusal.stderr
    assert "not UTF-8" in cli("crf", "tag", "model", input="one\ntwo\n学生\n").stderr
    assert cli("crf", "eval", "model", "data", "--encoding", "bytes").stderr == ""
