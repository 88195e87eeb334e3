import csv
import io
import math
import random
import xml.etree.ElementTree as ET

import pytest

FORMULA = "bought ~ page + device + log1p(visits)"


@pytest.fixture
def checkout(examples):
    return examples / "checkout.csv"


def test_from_the_table_to_the_answers(cli, checkout, tmp_path):
    fit = cli.json("regress", "fit", checkout, FORMULA, "-o", "m.suitei", "--plot", "fit.svg")
    assert (fit["family"], fit["outcomes"]) == ("binomial", ["no", "yes"])
    assert fit["ratios"]["estimates"] == pytest.approx([math.exp(x) for x in fit["coefficients"]])
    assert cli.json("inspect", "m.suitei") == fit
    effects = cli.json(
        "regress", "effects", "m.suitei", checkout, "--of", "page", "--plot", "e.svg"
    )
    (effect,) = effects["effects"]
    control, redesign = effects["curves"][0]["mean"]
    assert effect["estimate"] == pytest.approx(redesign - control)
    assert "redesign" in "".join(ET.parse(tmp_path / "e.svg").getroot().itertext())
    scores = cli.json("regress", "eval", "m.suitei", checkout, "--report", "scores.html")
    assert 0.6 < scores["auc"] < 0.8
    assert "Calibration" in (tmp_path / "scores.html").read_text()
    assert None not in cli.json("regress", "check", "m.suitei", checkout)["cooks_distances"]


@pytest.mark.parametrize(
    "arguments",
    [
        [FORMULA],
        ["bought ~ s(visits)", "--estimate", "ml"],
        ["visits ~ device", "--family", "poisson", "--se", "hc3"],
        ["visits ~ (1 | device)", "--family", "negative-binomial"],
    ],
)
def test_a_pipe_is_fitted_like_its_file(cli, checkout, arguments):
    piped = cli.json("regress", "fit", "-", *arguments, input=checkout.read_text())
    assert piped == cli.json("regress", "fit", checkout, *arguments)


def test_rows_past_the_memory_budget_wait_on_disk(cli, tmp_path):
    """Each row is expanded to 200 numbers, so these are 130 MB."""
    rng = random.Random(0)
    rows = [(rng.randrange(999), rng.choice("ab"), rng.randrange(4)) for _ in range(1000)]
    text = "".join(f"{x},{g},{y},80\n" for x, g, y in rows)
    (tmp_path / "short.csv").write_text("x,g,y,n\n" + text)
    (tmp_path / "long.csv").write_text("x,g,y,n\n" + text * 80)
    settings = ["y ~ fourier(x, 100, 999) + g", "--family", "poisson", "--estimate", "ml"]
    long = cli.json("regress", "fit", "long.csv", *settings)
    short = cli.json("regress", "fit", "short.csv", *settings, "--frequency-weights", "n")
    assert long["coefficients"] == pytest.approx(short["coefficients"], abs=1e-8)


def test_a_third_class_is_refused_with_its_line(cli, checkout):
    result = cli(
        "regress",
        "fit",
        "-",
        FORMULA,
        input=checkout.read_text() + "control,phone,1,?!\n",
        status=1,
    )
    assert ":1502: bought has a third class, beside 'no' and 'yes'" in result.stderr


def test_update_and_merge_say_that_they_need_the_rows(cli, checkout):
    cli("regress", "fit", checkout, FORMULA, "-o", "m.suitei")
    assert "needs all its rows" in cli("regress", "update", "m.suitei", checkout, status=2).stderr
    assert "needs all its rows" in cli("regress", "merge", "m.suitei", "m.suitei", status=1).stderr


def test_predictions_on_the_original_scale(cli, examples):
    shops = examples / "shops.csv"
    cli("regress", "fit", shops, "log(sales) ~ price + shop", "--estimate", "ml", "-o", "m.suitei")
    logged, plain = (
        next(
            csv.DictReader(io.StringIO(cli("regress", "predict", "m.suitei", shops, *flag).stdout))
        )
        for flag in ([], ["--original-scale"])
    )
    mean, sd, upper = (float(logged[name]) for name in ("mean", "sd", "upper"))
    assert float(plain["mean"]) == pytest.approx(math.exp(mean + sd**2 / 2))
    assert float(plain["upper"]) == pytest.approx(math.exp(upper))
