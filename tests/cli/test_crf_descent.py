"""Stochastic passes, on tokens with many overlapping attributes, as real templates give."""

import random
from itertools import pairwise

import pytest

TRAIN = "crf", "train", "data", "--format", "crfsuite", "-o", "model"


def write_corpus(path, valued=False):
    draw = random.Random(0)
    lines = []
    for _ in range(2500):
        words = [int(3000 * draw.random() ** 3) for _ in range(13)]
        for before, word in pairwise(words):
            label = (word + (before % 7 == 0)) % 12 if draw.random() < 0.97 else draw.randrange(12)
            names = [f"w{k}={word % k}" for k in (36, 60, 96, 240, 600, 1200, 3000)]
            names += [f"b{k}={before % k}" for k in (21, 77, 700)]
            values = [f"{name}:{draw.uniform(0.5, 1.5):.2f}" if valued else name for name in names]
            lines.append("\t".join([f"L{label}", *values]))
        lines.append("")
    path.write_text("\n".join(lines))


@pytest.mark.parametrize(
    ("valued", "flags"),
    [(False, []), (True, []), (False, ["--c1", 0.3]), (False, ["--memory", "3MB"])],
    ids=["plain", "valued", "elastic", "streamed"],
)
def test_preconditioned_steps_reach_the_minimum_of_plain_ones(cli, valued, flags):
    write_corpus(cli.directory / "data", valued)
    found = cli.json(*TRAIN, *flags, "--c2", 5, "--threads", 2)
    plain = cli.json(*TRAIN, *flags, "--c2", 5, "--threads", 4, "--tolerance", 1e-7)
    assert found["objective"] == pytest.approx(plain["objective"], rel=1e-4)
    # Plain L-BFGS needs ten passes and eleven steps before it can judge the gap.
    assert found["iterations"] < 21


def test_many_threads_start_nearly_as_well_as_two(cli):
    write_corpus(cli.directory / "data")
    few, many = (cli.json(*TRAIN, "--threads", n, "--max-iterations", 20) for n in (2, 16))
    assert many["objective"] < 1.03 * few["objective"]


@pytest.mark.parametrize("threads", [4, 16])
def test_a_loose_tolerance_is_met(cli, threads):
    write_corpus(cli.directory / "data")
    least = cli.json(*TRAIN, "--c2", 0.2, "--tolerance", 1e-4)["objective"]
    found = cli.json(*TRAIN, "--c2", 0.2, "--tolerance", 0.01, "--threads", threads)
    assert found["objective"] < 1.01 * least
