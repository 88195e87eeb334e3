import os
import pty
import subprocess
import sys

import numpy as np
import pytest

FOXES = "the O\nred B\nfox I\n\na O\nfox B\nran O\n\nred B\nfox I\nran O\n\nthe O\nfox B\n"


@pytest.fixture
def foxes(tmp_path):
    (tmp_path / "foxes.txt").write_text(FOXES)
    (tmp_path / "word.template").write_text("U:%x[0,0]\nB\n")
    return "crf", "train", "foxes.txt", "--template", "word.template", "-o", "m.suitei"


def test_reports_the_minimum_and_why_it_stopped(cli, foxes):
    result = cli.json(*foxes, "--features", "ALL", "--c2", 0.125)
    assert result["objective"] == pytest.approx(3.670271, abs=1e-6)
    assert (result["features"], result["stop_reason"]) == (24, "converged")


def test_no_more_weights_are_active_than_were_trained(cli, examples):
    result = cli.json("crf", "train", examples / "reviews.jsonl", "-o", "model")
    assert 0 < result["active_features"] <= result["features"]


def test_ml_warns_of_separable_data_unless_quiet(cli, foxes):
    assert "warning: the data is separable" in cli(*foxes, "--estimate", "ml").stderr
    assert cli(*foxes, "--estimate", "ml", "--quiet").stderr == ""


def test_ml_refuses_a_penalty_rather_than_ignore_it(cli, foxes):
    assert "--estimate map" in cli(*foxes, "--estimate", "ml", "--c2", 1, status=2).stderr


def test_will_not_overwrite_its_input(cli, foxes, tmp_path):
    assert "overwrite" in cli(*foxes[:-1], "./foxes.txt", status=2).stderr
    assert (tmp_path / "foxes.txt").read_text() == FOXES


def test_warm_start_brings_its_template_once(cli, foxes):
    cold = cli.json(*foxes)
    warm = cli.json("crf", "train", "foxes.txt", "--warm-start", "m.suitei", "-o", "m.suitei")
    assert warm["features"] == cold["features"]
    assert warm["objective"] == pytest.approx(cold["objective"])
    assert warm["iterations"] <= 1


def test_dev_scores_come_as_data(cli, foxes):
    result = cli.json(*foxes, "--dev", "foxes.txt")
    assert len(result["dev"]) == result["iterations"]
    assert result["dev"][-1]["log_loss"] < result["dev"][0]["log_loss"]


def test_progress_shows_on_a_terminal_only(cli, foxes, tmp_path):
    assert cli(*foxes).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([cli.path, *foxes], cwd=tmp_path, stderr=terminal, check=True)
    assert b"\r" in os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)


@pytest.mark.parametrize(
    ("name", "features", "objective", "accuracy"),
    [
        ("recipes", 72_420, 21650.026, 0.8585),
        ("chunk", 456_468, 12887.208, 0.9594),
        ("pos-en", 446_920, 28965.655, 0.9370),
        ("pos-ja", 461_033, 26023.575, 0.9560),
    ],
)
def test_matches_crfsuite_on_real_corpora(
    cli, shared_data, tmp_path, name, features, objective, accuracy
):
    script = shared_data.parent / "workloads/make_attributes.py"
    subprocess.run([sys.executable, script, tmp_path, name], check=True)
    result = cli.json("crf", "train", f"{name}.train", "--format", "crfsuite", "-o", "m.suitei")
    assert result["features"] == features
    assert result["objective"] == pytest.approx(objective, rel=1e-4)
    scores = cli.json("crf", "eval", "m.suitei", f"{name}.test")
    assert scores["token_accuracy"] == pytest.approx(accuracy, abs=1e-3)


@pytest.mark.parametrize(
    ("pattern", "flags", "accuracy"),
    [
        ("ja-wac/{}.posform.txt.gz", [], 0.956),
        ("ud-en-ewt/en_ewt-ud-{}.conllu.gz", ["--label-field", "xpos"], 0.937),
    ],
)
def test_built_in_features_suit_japanese_and_english(cli, shared_data, pattern, flags, accuracy):
    cli("crf", "train", shared_data / pattern.format("train"), *flags, "-o", "m.suitei")
    scores = cli.json("crf", "eval", "m.suitei", shared_data / pattern.format("test"))
    assert scores["token_accuracy"] >= accuracy


def test_repeating_the_data_only_weakens_the_prior(cli, foxes, tmp_path):
    once = cli.json(*foxes)
    (tmp_path / "foxes.txt").write_text((FOXES + "\n") * 25_000)
    repeated = cli.json(*foxes, "--c2", 25_000)
    assert repeated["features"] == once["features"]
    assert repeated["objective"] == pytest.approx(25_000 * once["objective"], rel=1e-4)


def test_learns_many_labels_from_dense_values(cli, tmp_path):
    random = np.random.default_rng(0)
    centres = random.normal(size=(100, 500))
    for name, count in (("train", 300), ("test", 100)):
        with (tmp_path / name).open("w") as out:
            for token in range(count):
                values = centres[token % 100] + random.normal(size=500)
                fields = (f"e{k}:{value:.2f}" for k, value in enumerate(values))
                print(token % 100, *fields, sep="\t", end="\n" if token % 3 else "\n\n", file=out)
    result = cli.json("crf", "train", "train", "--format", "crfsuite", "-o", "m.suitei")
    assert result["stop_reason"] == "converged"
    assert cli.json("crf", "eval", "m.suitei", "test")["token_accuracy"] > 0.95
