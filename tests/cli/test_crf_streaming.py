"""Training on a corpus that is kept on disk."""

import os
import resource
import subprocess

import pytest

import suitei


@pytest.mark.parametrize("copies", [1, 40], ids=["small", "with a stochastic start"])
def test_the_built_in_features_are_the_same_when_streamed(cli, examples, copies):
    text = (examples / "entities.train.txt").read_text().strip() + "\n\n"
    (cli.directory / "data").write_text(
        "".join(text.replace("the", f"w{n}") for n in range(copies))
    )
    (cli.directory / "names").write_text("Kyoto\nParis\nAda Lovelace\nMarie Curie\n")
    train = ["crf", "train", "data", "--lexicon", "names", "--c2", 1, "-o", "model"]
    whole, streamed = cli.json(*train), cli.json(*train, "--memory", f"{copies * 300}kB")
    for key in ("features", "labels", "sequences", "tokens", "warning_codes"):
        assert streamed[key] == whole[key]
    assert streamed["objective"] == pytest.approx(whole["objective"], rel=1e-4)


def test_a_full_disk_is_named_and_nothing_is_left(cli, examples):
    (folder := cli.directory / "spool").mkdir()
    result = subprocess.run(
        [cli.path, "crf", "train", examples / "entities.train.txt", "--memory", "100kB", "-o", "m"],
        cwd=cli.directory,
        env={**os.environ, "TMPDIR": str(folder)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert f"cannot write a temporary file in {folder}" in result.stderr
    assert list(cli.directory.rglob("*")) == [folder]


@pytest.mark.parametrize(
    "flags", [["lots"], ["4 GiBs"], ["4"], ["0GB"], ["1GB", "--algorithm", "sgd"]]
)
def test_memory_that_cannot_be_honoured_is_refused(cli, examples, flags):
    data = examples / "entities.train.txt"
    assert "memory" in cli("crf", "train", data, "-o", "m", "--memory", *flags, status=2).stderr


def test_python_streams_too(examples, tmp_path, monkeypatch):
    X, y = suitei.read_columns(examples / "entities.train.txt")
    streamed = suitei.CRF(memory="100kB")
    assert streamed.fit(X, y).objective_ == pytest.approx(suitei.CRF().fit(X, y).objective_, 1e-4)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    with pytest.raises(OSError, match="temporary file"):
        streamed.fit(X, y)
