"""Lexicons, vectors and dictionaries as people save them: each is read rightly, or refused."""

import json
import struct

import pytest

NAMES = [("Kyoto", "city"), ("New York", "city"), ("Oslo", "city"), ("katsu curry", "dish")]
NAMES += [("Rome", "city"), ("ramen", "dish")]


def rows(pattern, names=NAMES):
    return "".join(pattern.format(*name) + "\n" for name in names)


def patterns(key):
    def pattern(name):
        return [{key: word.lower()} for word in name.split()] if key else name

    return "".join(
        json.dumps({"label": t, "pattern": pattern(n), "id": n}) + "\n" for n, t in NAMES
    )


@pytest.fixture
def train(cli):
    """Trains with one file, and gives the result of the command."""
    sentence = "We O\nsaw O\nNew B-X\nYork I-X\nand O\nramen O\n\nWe O\nsaw O\nZed B-X\n"
    (cli.directory / "data").write_text(sentence)

    def run(flag, name, content, *more, status=0):
        (cli.directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return cli("crf", "train", "data", "-o", "m", flag, name, *more, status=status)

    return run


LAYOUTS = {
    "commas": ("l.csv", rows("{},{}")),
    "commas in a text file": ("l.txt", rows("{},{}")),
    "commas and spaces": ("l.csv", rows("{}, {}")),
    "semicolons": ("l.csv", rows("{};{}")),
    "semicolons in a text file": ("l.txt", rows("{}; {}")),
    "tabs in a .csv file": ("l.csv", rows("{}\t{}")),
    "quotes": ("L.CSV", "\ufeff" + rows('"{}","{}"').replace("\n", "\r\n")),
    "empty rows and columns": ("l.csv", ",,\n" + rows("{},{},") + ",,\n\n"),
    "swapped": ("l.csv", rows("{1},{0}")),
    "swapped with tabs": ("l.txt", rows("{1}\t{0}")),
    "a header": ("l.csv", "name,type\n" + rows("{},{}")),
    "a header with tabs": ("l.tsv", "Text\tLabel\n" + rows("{}\t{}")),
    "half a header": ("l.csv", "label,brand\n" + rows("{1},{0}")),
    "a title and more columns": ("l.csv", "Places;;\nid;Type;Name\n" + rows("7;{1};{0}")),
    "spaCy's phrases": ("l.jsonl", patterns(None)),
    "spaCy's tokens": ("l.jsonl", patterns("LOWER")),
    "Prodigy's tokens": ("l.txt", patterns("lower")),
    "MeCab's rows": ("l.txt", rows("{},0,0,10,{},*")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_a_lexicon_gives_the_same_model(cli, train, layout):
    train("--lexicon", "clean.txt", rows("{}\t{}"))
    expected = (cli.directory / "m").read_bytes()
    assert b"lexicon=B-city" in expected
    assert "warning" not in train("--lexicon", *LAYOUTS[layout]).stderr
    assert (cli.directory / "m").read_bytes() == expected


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("Paris, Texas\nAustin, Texas\n", b"paris,texas"),
        ("Oslo\nRome\n1,000\n", b"1,000"),
        ("text\tNN\nramen\tNN\n", b"ramentext"),
        ("York\tcity\nYork\tperson\nYork\tfilm\n", b"yorkyorkyork"),
        ('"Weird Al" Yankovic\n', b'"weirdal"yankovic'),
    ],
)
def test_a_plain_list_is_not_taken_for_another_layout(cli, train, content, key):
    train("--lexicon", "l.txt", content)
    assert key in (cli.directory / "m").read_bytes()


def binary_vectors(*values):
    return b"2 3\n" + b"".join(w + struct.pack("<3f", *values) + b"\n" for w in (b"We ", b"saw "))


@pytest.mark.parametrize(
    ("flag", "name", "content", "message"),
    [
        ("--lexicon", "l.csv", "Oslo,city\nParis, Texas,city\n", "l.csv:2: found 3 fields"),
        ("--lexicon", "l.csv", 'Oslo,city\n"New\nYork",city\n', "l.csv:2: a quote is not closed"),
        ("--lexicon", "l.csv", "Oslo,city\n,city\n", "l.csv:2: the row has no name"),
        ("--lexicon", "l.csv", "name,type\n", "l.csv: the file has no names"),
        ("--lexicon", "l.csv", "a,0,0,0,X\nb,0\n", "l.csv:2: found 2 fields, but MeCab's"),
        ("--lexicon", "l", '{"pattern":"a"}\n{"text":"b"}\n', "l:2: expected one of spaCy's"),
        ("--lexicon", "l", '["Oslo", "Rome"]', "l:1: expected one of spaCy's"),
        ("--lexicon", "l", '{"pattern":[{"LOWER":"a"},{"IS_DIGIT":true}]}', "l:1: token 2 of"),
        ("--lexicon", "l", '{"pattern":[{"LOWER":"a","OP":"?"}]}', "l:1: token 1 of"),
        ("--lexicon", "l", "Oslo\n京都\n".encode("cp932"), "l:2: the text is not in the expected"),
        ("--lexicon", "l.xlsx", b"PK\3\4\0xl/workbook", "an Excel workbook"),
        ("--vectors", "v", "a 1 2\nb 1 2 3\n", "v:2: expected a word and 2 numbers, but found 3"),
        ("--vectors", "v", "2 2\na 1 2 3\nb 1 2 3\n", "v:2: expected a word and 2 numbers"),
        ("--vectors", "v", "2 3\na 1 2\nb 1 2\n", "v:2: expected a word and 3 numbers"),
        ("--vectors", "v", "3 2\na 1 2\nb 1 2\n", "v:3: the first line says 3 vectors, but"),
        ("--vectors", "v", "1 2\na 1 2\nb 1 2\n", "v:3: the first line says 1 vectors, but"),
        ("--vectors", "v", "1 2\n京都 1 2\n".encode("cp932"), "v:2: the text is not valid"),
        ("--vectors", "v", binary_vectors(1, 0, -2), "v: this is word2vec's binary format"),
        ("--vectors", "v", binary_vectors(0.1, 0.3, -0.7), "v: this is word2vec's binary format"),
        ("--vectors", "v", b"\xba\x16\x4f\x2f\x0c\0\0\0", "v: this is fastText's binary format"),
    ],
)
def test_a_malformed_file_is_refused_by_line(train, flag, name, content, message):
    assert message in train(flag, name, content, status=1).stderr


def test_vectors_may_hold_odd_words_and_be_read_in_part(cli, train):
    train("--vectors", "v", "We 1 2\n. . . 2 1\nRoute 66\t3 1\n")
    expected = (cli.directory / "m").read_bytes()
    cut = "東京".encode()[:-1] + b" 5 1\n"
    train("--vectors", "v", b"4 2\nWe 1 2\n" + cut + b". . . 2 1\nRoute 66\t3 1\n")
    assert (cli.directory / "m").read_bytes() == expected
    train("--vectors", "v", "900 2\nWe 1 2\nsaw 2 1\n", "--max-vectors", 2)


@pytest.mark.parametrize(
    ("flag", "content", "message"),
    [
        ("--lexicon", "New York city\n", "line 1 was read as the name 'New York city'"),
        ("--lexicon", "city\tNew York\n", "the name 'city', of the type 'New York'"),
        ("--vectors", "Wir 1 2\n", "f: none of its words"),
        ("--clusters", "01\tWir\t3\n", "f: none of its words"),
    ],
)
def test_a_file_that_matches_nothing_is_reported(cli, train, flag, content, message):
    (cli.directory / "good").write_text(rows("{}\t{}"))
    result = train(flag, "f", content, "--lexicon", "good", "--json")
    assert json.loads(result.stdout)["warning_codes"] == ["no_matches"]
    assert message in result.stderr


@pytest.fixture
def train_analyser(cli):
    (cli.directory / "ja.txt").write_text(
        "私\t名詞\nは\t助詞\n日本人\t名詞\nです\t助動詞\n\n" * 3, "utf-8"
    )
    return lambda *more: cli.json("crf", "train", "ja.txt", "--segment", "-o", "ja", *more)


def test_a_dictionary_without_a_word_of_the_corpus_is_reported(cli, train_analyser):
    (cli.directory / "spaced.txt").write_text("私 名詞\n", "utf-8")
    (cli.directory / "good.csv").write_text("私,名詞\n", "utf-8")
    assert train_analyser("--lexicon", "spaced.txt")["warning_codes"] == ["no_matches"]
    assert train_analyser("--lexicon", "good.csv")["warning_codes"] == []


@pytest.mark.parametrize(
    ("name", "content", "fields"),
    [
        ("u.txt", "私は,0,0,5,助詞,*,わたしは\n", "助詞,*,わたしは"),
        ("u.txt", "です\n私は,,,,助詞,*,わたしは\n", "助詞,*,わたしは"),
        ("u.csv", "私は,助詞\n", "助詞"),
        ("u.txt", "私は\t助詞\n", "助詞"),
    ],
)
def test_a_user_dictionary_is_read_by_what_it_holds(cli, train_analyser, name, content, fields):
    train_analyser()
    (cli.directory / name).write_text(content, "utf-8")
    flags = "--user-dictionary", name, "--output-format", "mecab"
    assert f"私は\t{fields}\n" in cli("crf", "tag", "ja", *flags, input="私は日本人です").stdout


def test_a_large_user_dictionary_finds_its_words(cli, train_analyser):
    train_analyser()
    words = [f"{chr(0x4E00 + i % 300)}の{chr(0x5000 + i // 300)}" for i in range(30_000)]
    labels = ["名詞", "助詞", "助動詞"]
    lines = (f"{word}\t{labels[i % 3]}\n" for i, word in enumerate(words))
    (cli.directory / "u.txt").write_text("".join(lines), "utf-8")
    found = cli.json("crf", "tag", "ja", "--user-dictionary", "u.txt", input="".join(words[-6:]))
    assert (found["tokens"], found["labels"]) == (words[-6:], labels * 2)
