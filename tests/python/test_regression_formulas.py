"""A formula means what it means in R, or is refused. r/formulas.R wrote the expected values."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from suitei import InputError, Regression

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")

FOLDER = Path(os.environ.get("SUITEI_R_CASES", Path(__file__).parent / "r"))
TABLE = FOLDER / "table.csv"


@pytest.mark.parametrize("read", [Path, pd.read_csv])
def test_generated_formulas_agree_with_lm(read):
    with (FOLDER / "formulas.tsv").open() as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    table, wrong, refused = read(TABLE), [], []
    for case in cases:
        try:
            model = Regression(case["formula"], family="gaussian", estimate="ml").fit(table)
        except InputError as error:
            refused.append((case["formula"], str(error)))
            continue
        fit, fitted = model.summary(), model.predict(table)
        found = {
            "rows": fit.rows,
            "columns": len(fit.terms),
            "rank": fit.rank,
            "squares": fit.noise_sd**2 * fit.rows,
            "probe": np.nansum(np.sin(np.arange(1, len(fitted) + 1)) * fitted),
        }
        if found != pytest.approx({key: float(case[key]) for key in found}, rel=1e-8, abs=1e-8):
            wrong.append((case, found))
    assert wrong == []
    # R reads x^2 as x, and allows a model without terms.
    assert [one for one in refused if "not a term" not in one[1] and "no terms" not in one[1]] == []
    assert len(refused) < len(cases) / 25


def test_a_truth_value_has_a_slope_for_each_side():
    table = pd.read_csv(TABLE)
    model = Regression("y ~ 0 + x:I(z > 0)", estimate="ml").fit(table)
    sides = [table[table.z <= 0], table[table.z > 0]]
    assert model.terms_ == ["x:I(z > 0)[FALSE]", "x:I(z > 0)[TRUE]"]
    assert model.coef_ == pytest.approx([side.x @ side.y / (side.x @ side.x) for side in sides])


def test_intervals_are_named_as_in_r():
    table = {"x": [0, 1, 5, 10, 20, 1500], "y": [1, 2, 4, 3, 5, 7]}
    model = Regression("y ~ 0 + cut(x, c(0, 5, 1000, Inf), include.lowest = TRUE)").fit(table)
    assert [term.split(")", 2)[2] for term in model.terms_] == [
        "[[0,5]]",
        "[(5,1e+03]]",
        "[(1e+03,Inf]]",
    ]
    model = Regression("y ~ cut(x, c(0, 5, 50), labels = c('young', 'old'))").fit(table)
    assert model.terms_[1].endswith("[old]")
    assert list(model.predict_interval({"x": [3, 99]}).flag) == ["", "missing"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y + 1 ~ x", r"write I\(y \+ 1\)"),
        ("y ~ x:offset(z)", "is not a term"),
        ("y ~ x & z", "is not a term"),
        ("y ~ I(a < 'q')", "by == or !="),
        ("y ~ rbf(scale(x), 3)", "inner scale"),
        ("y ~ ifelse(x > 1, 'a', 2)", "mixes quoted words"),
        ("y ~ ifelse(x > 1, a, 'b')", "mixes quoted words"),
        ("y ~ I(0 < x < 1)", "chains comparisons"),
        ("y ~ ifelse(x > 1, no = 1, yes = 2)", "a test and two results"),
        ("y ~ cut(x, c(1, 2, 2))", "repeats a break"),
        ("y ~ days(x)", "dates or times"),
    ],
)
def test_what_would_differ_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        Regression(formula).fit(TABLE)


def test_scale_keeps_the_figures_of_the_fit():
    table = pd.read_csv(TABLE)
    model = Regression("y ~ scale(x)", estimate="ml").fit(table)
    assert model.intercept_ == pytest.approx(table.y.mean())
    assert model.coef_[0] == pytest.approx(np.polyfit(table.x, table.y, 1)[0] * table.x.std())
    loaded = Regression.from_bytes(model.to_bytes())
    assert loaded.predict(table[:2]) == pytest.approx(model.predict(table)[:2])


def test_a_comparison_with_text_knows_a_code_that_was_read_as_a_number():
    table = {"code": ["007", "008"] * 2, "y": [10, 0, 11, 1]}
    model = Regression('y ~ I(code == "007")', estimate="ml").fit(table)
    assert model.predict({"code": [7, 8]}) == pytest.approx([10.5, 0.5])


def trial():
    random = np.random.default_rng(0)
    subject, arm, t = np.arange(360) // 18, np.arange(360) % 3, np.arange(360) // 3 % 6
    y = random.normal(size=(20, 3))[subject, arm] + random.normal(size=(20, 2))[subject, t // 3]
    columns = {"subject": subject, "arm": np.array(["a", "b", "c"])[arm], "t": t}
    numbers = {name: 1.0 * (arm == place) for place, name in enumerate("abc")}
    numbers |= {"early": 1.0 * (t <= 2), "late": 1.0 * (t > 2)}
    return pd.DataFrame(columns | numbers | {"y": y + random.normal(size=360)})


@pytest.mark.parametrize(
    ("effects", "by_hand", "names"),
    [
        ("arm | subject", "b + c | subject", ["(Intercept)", "arm[b]", "arm[c]"]),
        ("0 + arm | subject", "0 + a + b + c | subject", ["arm[a]", "arm[b]", "arm[c]"]),
        ("C(arm, 'c') | subject", "a + b | subject", ["(Intercept)", "arm[a]", "arm[b]"]),
        (
            "I(t > 2) || subject",
            "0 + early + late | subject",
            ["I(t > 2)[FALSE]", "I(t > 2)[TRUE]"],
        ),
    ],
)
def test_a_category_before_the_bar_is_coded_as_in_lme4(effects, by_hand, names):
    table = trial()
    model = Regression(f"y ~ t + ({effects})", estimate="ml", reml=True).fit(table)
    model = Regression.from_bytes(model.to_bytes())
    expected = Regression(f"y ~ t + ({by_hand})", estimate="ml", reml=True).fit(table)
    assert model.summary().deviance == pytest.approx(expected.summary().deviance, abs=1e-6)
    assert [effect.term for effect in model.summary().groups] == names
    assert_allclose(model.predict(table), expected.predict(table), atol=1e-6)


def test_a_new_level_before_the_bar_is_not_taken_for_the_reference():
    table = trial()
    model = Regression("y ~ t + (arm | subject)").fit(table)
    with pytest.raises(InputError, match="arm"):
        model.partial_fit(table.assign(arm="d"))
