"""Models saved in each format version still open, and predict what they did then."""

import re
from pathlib import Path

import pytest

MODELS = sorted((Path(__file__).parents[1] / "models").glob("version-*/*.suitei"))
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_as_it_did(cli, model):
    if model.name.startswith("crf"):
        output = cli("crf", "tag", model, model.with_name("words.txt"), "--marginals").stdout
    else:
        output = cli("regress", "predict", model, model.with_name("rows.csv")).stdout
    expected = model.with_suffix(".expected").read_text("utf-8")
    assert NUMBER.sub("0", output) == NUMBER.sub("0", expected)
    numbers = [[float(number) for number in NUMBER.findall(text)] for text in (output, expected)]
    assert numbers[0] == pytest.approx(numbers[1], rel=1e-5, abs=2e-6)
