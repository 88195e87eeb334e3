"""`crf train --estimate bayes`."""

import math
import random

import pytest


@pytest.fixture
def train(cli, examples):
    def run(output, *flags, **options):
        data = examples / "entities.train.txt"
        return cli("crf", "train", data, "-o", output, "--estimate", "bayes", *flags, **options)

    return run


def test_default_run_mixes_and_reports_it(cli, examples):
    data = examples / "entities.train.txt"
    result = cli.json("crf", "train", data, "-o", "model", "--estimate", "bayes")
    assert result["stop_reason"] == "sampled"
    assert result["warnings"] == []
    assert result["sampler"]["r_hat"] < 1.1
    assert 20 < result["sampler"]["effective_draws"] <= 40
    at_mode = cli.json("crf", "train", data, "-o", "map")["objective"]
    assert result["objective"] == pytest.approx(at_mode)


def test_a_short_chain_gets_a_warning(train):
    result = train("model", "--c2", 0.001, "--draws", 5, "--sampler-steps", 20)
    assert "mixed poorly" in result.stderr


def test_the_seed_decides_the_file(train, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train(name, "--seed", seed, "--sampler-steps", 100)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()
    assert (tmp_path / "first").read_bytes() != (tmp_path / "other").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--c1", 1], "Gaussian prior"),
        (["--c2", 0], "Gaussian prior"),
        (["--draws", 1], "draws must be"),
        (["--sampler-steps", 79], "at least 80 sampler steps"),
    ],
)
def test_refuses_what_it_cannot_sample(train, flags, message):
    assert message in train("model", *flags, status=2).stderr


def test_is_calibrated_where_the_prior_is_true_and_map_is_not(cli, tmp_path):
    rng = random.Random(0)
    c2 = 0.1
    weights = [[rng.gauss(0, (2 * c2) ** -0.5) for _ in "AB"] for _ in range(200)]

    def write(name, count):
        lines = []
        for _ in range(count):
            active = rng.sample(range(len(weights)), 6)
            odds = [math.exp(sum(weights[a][y] for a in active)) for y in (0, 1)]
            lines.append("\t".join([*rng.choices("AB", odds), *map(str, active)]) + "\n\n")
        (tmp_path / name).write_text("".join(lines))

    write("train", 200)
    write("test", 6000)
    scores = {}
    for estimate in ("map", "bayes"):
        flags = ["--format", "crfsuite", "--features", "all", "--c2", c2, "--estimate", estimate]
        cli("crf", "train", "train", "-o", estimate, *flags, "--draws", 200)
        scores[estimate] = cli.json("crf", "eval", estimate, "test", "--format", "crfsuite")
    assert scores["bayes"]["calibration_error"] < 0.5 * scores["map"]["calibration_error"]
    assert scores["bayes"]["log_loss"] < scores["map"]["log_loss"]
