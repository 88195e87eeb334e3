"""No command overwrites one of its inputs, and a model in use may be replaced."""

import json
import shlex
import shutil
import subprocess

import pytest

FILES = {
    "d.csv": "x,y\n0,1.5\n1,2.5\n2,4.5\n3,7.5\n4,8\n",
    "p.json": '{"ridge": 1}',
    "w.txt": "a X\nb Y\n",
    "dev.txt": "b Y\na X\n",
    "rules": "U:%x[0,0]\n",
}


@pytest.fixture
def contents(cli):
    for name, text in FILES.items():
        (cli.directory / name).write_text(text)
    cli("regress", "fit", "d.csv", "y ~ x", "-o", "r.m")
    cli("crf", "train", "w.txt", "-o", "c.m")
    (cli.directory / "soft").symlink_to("d.csv")
    (cli.directory / "hard").hardlink_to(cli.directory / "d.csv")
    return lambda: {path.name: path.read_bytes() for path in cli.directory.iterdir()}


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
        "crf tag c.m w.txt >> w.txt",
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
    ],
)
def test_a_model_may_be_updated_in_place(cli, contents, command):
    before = contents()
    assert shell(cli, command).returncode == 0
    assert contents() != before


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
