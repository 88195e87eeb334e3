"""One rule says which encoding each file is read in."""

import pytest

import suitei

DATA = "私\t名詞\nは\t助詞\n学生\t名詞\n"
RESOURCES = {
    "template": "U単語:%x[0,0]\nB\n",
    "lexicon": "学生\t職業\n私\t人\n",
    "clusters": "01\t学生\t3\n10\t私\t2\n",
    "vectors": "学生 1 2\n私 3 1\n",
}


@pytest.fixture
def train(cli):
    def run(encoding, *options, status=0):
        (cli.directory / "data").write_text(DATA, encoding)
        done = cli(
            "crf", "train", "data", "-o", "m", "--encoding", encoding, *options, status=status
        )
        return done.stderr if status else (cli.directory / "m").read_bytes()

    return run


@pytest.mark.parametrize("kind", RESOURCES)
def test_a_file_follows_the_data_unless_its_own_encoding_is_named(cli, train, kind):
    for encoding in ("utf-8", "cp932"):
        (cli.directory / encoding).write_text(RESOURCES[kind], encoding)
    flag = f"--{kind}"
    expected = train("utf-8", flag, "utf-8")
    assert train("cp932", flag, "cp932") == expected
    assert train("cp932", flag, "utf-8", "--lexicon-encoding", "UTF-8") == expected
    assert train("utf-8", flag, "cp932", "--lexicon-encoding", "CP932") == expected
    assert "--lexicon-encoding" in train("utf-8", flag, "cp932", status=1)
    assert "--lexicon-encoding" in train("euc-jp", flag, "utf-8", status=1)


def test_an_analyser_s_dictionary_follows_its_dicrc_and_otherwise_the_data(cli, train):
    rows = "学生,0,0,1,名詞,一般,ガクセイ\n"
    for encoding in ("utf-8", "cp932", "euc-jp"):
        (cli.directory / encoding).mkdir()
        (cli.directory / encoding / "a.csv").write_text(rows, encoding)
    (cli.directory / "euc-jp/dicrc").write_text("dictionary-charset = EUC-JP\n")
    expected = train("utf-8", "--segment", "--lexicon", "utf-8")
    assert train("cp932", "--segment", "--lexicon", "cp932") == expected
    assert train("cp932", "--segment", "--lexicon", "euc-jp") == expected


def test_the_hint_for_a_user_dictionary_names_an_option_that_exists(cli, train):
    train("utf-8", "--segment")
    (path := cli.directory / "mine").write_text("私は\n", "cp932")
    tag = ["crf", "tag", "m", "--user-dictionary", "mine", "--output-format", "wakati"]
    assert "--lexicon-encoding" in cli(*tag, input="", status=1).stderr
    assert cli(*tag, "--lexicon-encoding", "CP932", input="私は学生").stdout == "私は 学生 \n"
    (cli.directory / "text").write_text("私は学生", "cp932")
    assert cli(*tag, "text", "--encoding", "CP932").stdout == "私は 学生 \n"
    tagger = suitei.Tagger.load(cli.directory / "m", user_dictionary=path, lexicon_encoding="CP932")
    assert tagger("私は学生").tokens == ["私は", "学生"]
