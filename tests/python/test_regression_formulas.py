"""A formula means what it means in R, or is refused. r/formulas.R wrote the expected values."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
            model = Regression(case["formula"], estimate="ml").fit(table)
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
