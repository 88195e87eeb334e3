"""`suitei mecab`, on a small dictionary in source, and beside MeCab itself on Debian's IPAdic."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

IPADIC = Path("/var/lib/mecab/dic/ipadic-utf8")
COMPILER = Path("/usr/lib/mecab/mecab-dict-index")
needs_mecab = pytest.mark.skipif(
    not (shutil.which("mecab") and IPADIC.exists() and COMPILER.exists()),
    reason="MeCab and its IPAdic are not installed",
)

SOURCES = {
    "dicrc": "; A comment.\ncost-factor = 800\nbos-feature = BOS/EOS,*\n",
    "matrix.def": "2 2\n0 0 0\n0 1 0\n1 0 0\n1 1 50\n",
    "char.def": "DEFAULT 0 1 0\nSPACE 0 1 0\nKANA 1 1 2 # A comment.\n0x0020 SPACE\n"
    "0x30A1..0x30FF KANA\n",
    "unk.def": "DEFAULT,1,1,900,記号,*\nSPACE,1,1,900,空白,*\nKANA,1,1,800,名詞,*\n",
    "words.csv": "東京,1,1,100,名詞,トウキョウ\n京都,1,1,100,名詞,キョウト\n"
    "東,1,1,300,名詞,ヒガシ\n"
    '都,1,1,200,接尾,ト\n",",1,1,10,記号,"a,""b"\n',
}
ANALYSIS = "東京\t名詞,トウキョウ\n都\t接尾,ト\nガス\t名詞,*\n🍣\t記号,*\nEOS\n"
AWKWARD = ["", "  ", " 前 後 ", "おいしい🍣を食べた", "a" * 30 + " " + "ア" * 26, "\t１２三四 ｶﾞｽ\t"]


@pytest.fixture
def mecab(cli):
    """Runs the command on SOURCES, with some of its files changed."""

    def run(*flags, text="東京都 ガス🍣", status=0, saved_as="utf-8", files=None):
        (folder := cli.directory / "dic").mkdir(exist_ok=True)
        for name, content in (SOURCES | (files or {})).items():
            (folder / name).write_bytes(content.encode(saved_as))
        result = cli("mecab", "-r", "/dev/null", "-d", "dic", *flags, input=text, status=status)
        return result.stderr if status else result.stdout

    return run


def test_a_dictionary_in_source_analyses_text(mecab):
    assert mecab() == ANALYSIS
    assert mecab("-Owakati", "-N2", text="東京都") == "東京 都 \n東 京都 \n"
    assert (
        mecab("-F", r"%ps-%pe:%f[1]\s", "-E", "%pc", text="東京,") == '0-6:トウキョウ 6-7:a,"b 160'
    )


def test_probabilities_are_over_all_the_ways_to_cut(mecab):
    # The two analyses differ by a cost of 100, and 1 / (1 + exp(-1)) is 0.731059.
    assert mecab("-t", "0.01", "-F", r"%pP\s", "-E", "", text="東京都") == "0.731059 0.731059 "


@pytest.mark.parametrize(
    ("settings", "encoding"),
    [
        ("config-charset = EUC-JP", "euc-jp"),
        ("config-charset = EUC-JP\ndictionary-charset = utf_8", "utf-8"),
        ("dictionary-charset = euc", "euc-jp"),
        ("dictionary-charset = sjis", "cp932"),
    ],
)
def test_the_dicrc_gives_the_encoding_of_the_rows(mecab, settings, encoding):
    # Shift_JIS proper lacks the circled digit.
    extra = {"more.csv": "①,1,1,1,数\n"} if encoding == "cp932" else {}
    assert mecab(saved_as=encoding, files={"dicrc": settings} | extra) == ANALYSIS


def test_a_space_after_a_comma_is_skipped(mecab):
    assert (
        mecab(text="西", files={"more.csv": "西, 1, 1, 5, 名詞,ニシ\n"}) == "西\t名詞,ニシ\nEOS\n"
    )


def test_a_user_word_competes_by_its_cost(mecab, cli):
    (cli.directory / "user.csv").write_text(
        "京,1,1,100,名詞,キョウ\n東京都,1,1,0,名詞,*\n", "utf-8"
    )
    assert mecab("-u", "user.csv", "-Owakati", text="東京 京 東京都") == "東京 京 東京都 \n"


def test_a_long_line_is_never_cut_inside_a_word(mecab):
    assert mecab("-Owakati", text="東京ガス" * 20_000) == "東京 ガス " * 20_000 + "\n"


def test_threads_keep_the_order(mecab):
    text = "".join("東京" * (line % 7) + "都\n" for line in range(5000))
    assert mecab("--threads", 3, text=text) == mecab("--threads", 1, text=text)


def test_a_link_reads_the_mecabrc(mecab, cli):
    mecab()
    (cli.directory / "mecab").symlink_to(cli.path)
    (cli.directory / "rc").write_text("dicdir = $(rcpath)/dic\noutput-format-type = wakati\n")
    found = subprocess.check_output(
        [cli.directory / "mecab"], input="東京都".encode(), env={"MECABRC": cli.directory / "rc"}
    )
    assert found.decode() == "東京 都 \n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-p"], "-p"),
        (["-Ochasen"], "no output format 'chasen'"),
        (["-F", "%pb"], "unknown directive %pb"),
        (["-F", "%h"], "needs a compiled dictionary"),
        (["-N0"], "nbest must be a whole number above 0"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(mecab, flags, message):
    assert message in mecab(*flags, status=2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("words.csv", "東,1,1,3,名詞\n西,2,1,3,名詞\n", "words.csv:2: a left id must be"),
        ("words.csv", "東,1,1,40000,名詞\n", "words.csv:1: a cost must be"),
        ("matrix.def", "2 2\n0 2 1\n", "matrix.def:2: a left id must be"),
        ("char.def", "DEFAULT 0 1 0\n0x20 SPACE\n", "char.def:2: the category SPACE is not"),
        ("unk.def", "DEFAULT,1,1,900,記号\n", "unk.def: the category SPACE has no entry"),
    ],
)
def test_a_faulty_source_is_named_with_its_line(mecab, name, content, message):
    assert message in mecab(files={name: content}, status=1)


def compile_dictionary(cli, *flags):
    (cli.directory / "compiled").mkdir(exist_ok=True)
    command = [COMPILER, "-d", "dic", "-o", "compiled", "-f", "utf-8", "-t", "utf-8", *flags]
    subprocess.run(command, cwd=cli.directory, check=True, capture_output=True)


@needs_mecab
def test_damage_to_a_compiled_dictionary_never_crashes(mecab, cli):
    mecab()
    compile_dictionary(cli)
    assert cli("mecab", "-d", "compiled", input="東京都 ガス🍣").stdout == ANALYSIS
    choices = random.Random(0)
    for name in ("sys.dic", "unk.dic", "matrix.bin", "char.bin"):
        whole = (path := cli.directory / "compiled" / name).read_bytes()
        path.write_bytes(whole[:-1])
        assert (
            f"{name}: the dictionary is damaged" in cli("mecab", "-d", "compiled", status=1).stderr
        )
        for _ in range(10):
            damaged = bytearray(whole)
            for at in choices.choices(range(len(whole)), k=len(whole) // 200 + 1):
                damaged[at] = choices.randrange(256)
            path.write_bytes(damaged)
            command = [cli.path, "mecab", "-d", path.parent]
            result = subprocess.run(
                command, input="東京都,ガス".encode(), capture_output=True, check=False
            )
            assert result.returncode in (0, 1)
        path.write_bytes(whole)


@needs_mecab
def test_a_dictionary_compiled_for_euc_jp_is_refused(mecab, cli):
    mecab()
    compile_dictionary(cli, "-t", "euc-jp")
    assert "compiled for euc-jp, not UTF-8" in cli("mecab", "-d", "compiled", status=1).stderr


@needs_mecab
@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-Owakati"],
        ["-Oyomi"],
        ["-Ochasen2"],
        ["-M", "3"],
        ["-F", r"%M %s %t %h %phl %phr %ps %pe %pl %pL %c %pw %pC %pn %pc %L %%\s%F-[0,3,1]\n"],
        ["-B", r"%H %s %S\n", "-E", r"%H %s %pc\n"],
    ],
)
def test_ipadic_gives_the_bytes_that_mecab_does(cli, examples, flags):
    sentences = (examples / "ja-pos.train.txt").read_text("utf-8").split("\n\n")
    lines = ["".join(row.split("\t")[0] for row in rows.splitlines()) for rows in sentences]
    text = "\n".join(lines + AWKWARD) + "\n"
    expected = subprocess.check_output(
        ["mecab", "-d", IPADIC, *flags], input=text, encoding="utf-8"
    )
    assert cli("mecab", "-d", IPADIC, *flags, input=text).stdout == expected


@needs_mecab
def test_a_compiled_user_dictionary_is_read_as_mecab_reads_it(cli):
    (cli.directory / "user.csv").write_text("みりんぼし,1285,1285,3000,名詞,一般\n", "utf-8")
    compile_dictionary(cli, "-d", IPADIC, "-u", "user.dic", "user.csv")
    for name in ("user.dic", "user.csv"):
        found = cli("mecab", "-d", IPADIC, "-u", name, "-Owakati", input="みりんぼしを焼く")
        assert found.stdout == "みりんぼし を 焼く \n"
