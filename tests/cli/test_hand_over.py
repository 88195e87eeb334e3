"""The native program hands a command to the Python package if it needs that."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest


@pytest.fixture
def bare(cli):
    """The program with no package beside it."""
    (folder := cli.directory / "bin").mkdir()
    alone = type(cli)(cli.directory)
    alone.path = shutil.copy(cli.path, folder)
    return alone


@pytest.mark.parametrize(("ending", "extra"), [("parquet", "parquet"), ("xlsx", "excel")])
def test_a_table_gives_what_its_csv_gives(cli, bare, ending, extra):
    table = pd.DataFrame({"x": [0.1, 2, 3.5, None, 5, 6], "g": list("aababb")})
    table["y"] = [1, 2.25, 2, 4, 7, 1e-3]
    table.to_csv(cli.directory / "t.csv", index=False)
    write = table.to_parquet if ending == "parquet" else table.to_excel
    write(cli.directory / (name := f"t.{ending}"), index=False)
    fits = [cli.json("regress", "fit", file, "y ~ .", "-o", "m") for file in (name, "t.csv")]
    assert fits[0] == fits[1]
    assert "overwrite" in cli("regress", "predict", "m", name, "-o", name, status=2).stderr
    assert f"suitei[{extra}]" in bare("regress", "fit", name, "y ~ .", status=1).stderr

    # The model has been read from the pipe by the time that the table's format is known.
    model = (cli.directory / "m").read_bytes()
    refusal = cli("regress", "predict", "-", name, input=model, encoding=None, status=1)
    assert b"python -m suitei" in refusal.stderr


def test_the_bare_program_names_the_extra_for_an_encoder(bare, examples):
    arguments = "crf", "train", examples / "reviews.jsonl", "--encoder", "any", "-o", "m"
    assert "suitei[encoder-train]" in bare(*arguments, status=1).stderr


def test_the_package_runs_the_same_commands(cli, examples):
    arguments = ["regress", "fit", examples / "sine.csv", "t ~ nothing"]
    native = cli(*arguments, status=1)
    inside = subprocess.run([sys.executable, "-m", "suitei", *arguments], capture_output=True)
    assert (inside.returncode, inside.stderr.decode()) == (1, native.stderr)
