"""No command overwrites one of its inputs, and a model in use may be replaced."""

import json
import shlex
import shutil
import subprocess

import pytest

import suitei

FILES = {
    "d.csv": "x,y\n0,1.5\n1,2.5\n2,4.5\n3,7.5\n4,8\n",
    "p.json": '{"ridge": 1}',
    "w.txt": "a X\nb Y\n",
    "dev.txt": "b Y\na X\n",
    "rules": "U:%x[0,0]\n",
    "b/a.txt": "To Paris",
    "b/a.ann": "T1\tCITY 3 8\tParis\n",
    "dic/a.csv": "a,0,0,0,X\n",
    "dic/dicrc": "dictionary-charset = UTF-8\n",
}


@pytest.fixture
def contents(cli):
    for name, text in FILES.items():
        (cli.directory / name).parent.mkdir(exist_ok=True)
        (cli.directory / name).write_text(text)
    cli("regress", "fit", "d.csv", "y ~ x", "-o", "r.m")
    cli("crf", "train", "w.txt", "-o", "c.m")
    (cli.directory / "soft").symlink_to("d.csv")
    (cli.directory / "hard").hardlink_to(cli.directory / "d.csv")
    return lambda: {path: path.read_bytes() for path in cli.directory.rglob("*") if path.is_file()}


def shell(cli, command):
    line = f"{shlex.quote(str(cli.path))} {command}"
    return subprocess.run(["sh", "-c", line], cwd=cli.directory, capture_output=True, check=False)


@pytest.mark.parametrize(
    "command",
    [
        "regress predict r.m d.csv -o r.m",
        "regress predict r.m d.csv -o soft",
        "regress predict r.m d.csv >> d.csv",
        "regress plot d.csv r.m -o r.m",
        "regress fit d.csv y~x --prior p.json -o p.json",
        "regress fit - y~x -o d.csv < d.csv",
        "regress fit d.csv y~x --plot hard",
        "regress fit d.csv y~x -o new --plot ./new",
        "regress compare d.csv y~x --prior p.json -o p.json",
        "regress update r.m d.csv -o d.csv",
        "crf train - -o w.txt < w.txt",
        "crf train w.txt --template rules -o rules",
        "crf tune w.txt --dev dev.txt -o dev.txt",
        "crf train b -o b/a.ann",
        "crf train w.txt --dev b -o b/a.txt",
        "crf train w.txt --segment --lexicon dic -o dic/a.csv",
        "crf train w.txt --segment --lexicon dic -o dic/dicrc",
        "crf audit b --report b/a.txt",
        "crf eval c.m b --report b/a.txt",
        "crf tag c.m b >> b/a.txt",
        "crf tag c.m w.txt >> w.txt",
        "crf_learn rules w.txt rules",
        "crf_test -m c.m dev.txt w.txt >> w.txt",
        "crf eval c.m w.txt --report c.m",
        "convert c.m ./c.m --to crfsuite",
    ],
)
def test_an_output_may_not_be_an_input(cli, contents, command):
    before = contents()
    assert shell(cli, command).returncode == 2
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "regress update r.m d.csv -o r.m",
        "regress merge r.m r.m -o r.m",
        "crf train dev.txt --warm-start c.m -o c.m",
        "crf train dev.txt --checkpoint new --checkpoint-seconds 0 -o new",
    ],
)
def test_a_model_may_be_updated_in_place(cli, contents, command):
    before = contents()
    assert shell(cli, command).returncode == 0
    assert contents() != before


def test_python_overwrites_no_input_either(cli, contents, monkeypatch):
    monkeypatch.chdir(cli.directory)
    before = contents()
    tagger = suitei.Tagger.train("b")
    crf = suitei.CRF("rules").fit(*suitei.read_columns("w.txt"))
    for write in (
        lambda: suitei.Regression.load("r.m").predict_csv("d.csv", "hard"),
        lambda: suitei.Regression("y ~ x").fit("d.csv").save("soft"),
        lambda: suitei.Regression("y ~ x", prior="p.json").partial_fit("d.csv").save("p.json"),
        lambda: tagger.save("b/a.ann"),
        lambda: crf.save("rules"),
    ):
        with pytest.raises(suitei.InvalidArgument, match="would overwrite the input"):
            write()
    assert contents() == before
    suitei.CRF.load("c.m", warm_start=True).fit([["c"]], [["Z"]]).save("c.m")


def test_nor_is_a_workbook_replaced(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [("x", "y"), (0, 1.5), (1, 2.5), (2, 4.5), (3, 7.5)]:
        book.active.append(row)
    book.save(path := tmp_path / "d.xlsx")
    before = path.read_bytes()
    fitted = suitei.Regression("y ~ x").fit(path)
    loaded = suitei.Regression.from_bytes(fitted.to_bytes())
    for write in (lambda: loaded.predict_csv(path, path), lambda: fitted.save(path)):
        with pytest.raises(suitei.InvalidArgument, match="would overwrite the input"):
            write()
    assert path.read_bytes() == before


def test_copying_over_a_model_in_use_changes_nothing(cli, examples):
    cli("crf", "train", examples / "entities.train.txt", "-o", "model")
    command = [cli.path, "crf", "tag", "model", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cli.directory, **pipes) as process:

        def labels(words):
            print(*words.split(), "", sep="\n", file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["labels"]

        labels("to")
        expected = cli.json("crf", "tag", "model", input="Ada\nvisited\nKyoto\n")["labels"]
        shutil.copyfile(examples / "window.template", cli.directory / "model")
        assert labels("Ada visited Kyoto") == expected
    assert process.returncode == 0
