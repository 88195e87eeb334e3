"""The default prior leaves plain terms to the rows. Least squares is the oracle throughout."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from suitei import Regression
from suitei.regression import compare

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")


def names(codes):
    return [f"g{code:04}" for code in codes]


def table(rows=200, levels=8, seed=0):
    random = np.random.default_rng(seed)
    g, h = np.arange(rows) % levels, random.integers(5, size=rows)
    x, z, noise = random.normal(size=(3, rows))
    x += np.sin(g)
    y = x + np.sin(g) + h / 3 + noise
    return pd.DataFrame({"x": x, "z": z, "g": names(g), "h": names(h), "y": y})


def assert_least_squares(formula, rows):
    weak, ml = (Regression(formula, estimate=e).fit(rows) for e in ("bayes", "ml"))
    found, expected = weak.summary(), ml.summary()
    assert (found.prior, found.rank) == ("weak", expected.rank)
    for name in ("coefficients", "lower", "upper"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-7, atol=1e-8)
    assert_allclose(weak.predict_interval(rows).upper, ml.predict_interval(rows).upper, atol=1e-7)
    assert Regression.from_bytes(weak.to_bytes()).summary().to_dict() == found.to_dict()


@pytest.mark.parametrize("terms", ["x + z", "x * g + h", "0 + g + poly(x, 2)", "x + z | g"])
def test_plain_terms_get_the_intervals_of_least_squares(terms):
    assert_least_squares(f"y ~ {terms}", table())


@pytest.mark.parametrize(
    ("terms", "levels"), [("x + g + h", 310), ("0 + g + x", 310), ("x * g", 160)]
)
def test_so_do_many_levels_which_are_solved_as_sparse_columns(terms, levels):
    assert_least_squares(f"y ~ {terms}", table(1000, levels))


@pytest.mark.parametrize(("others", "levels"), [("", 8), ("+ (1 | g)", 8), ("+ g", 310)])
def test_a_signal_in_the_difference_of_two_columns_is_found(others, levels):
    random = np.random.default_rng(1)
    x0, x2, x3, z, noise = random.normal(size=(5, 1000))
    rows = {"x0": x0, "x1": x0 + 1e-6 * z, "x2": x2, "x3": x3, "y": z + 0.27 * noise}
    rows["g"] = names(np.arange(1000) % levels)
    found = Regression(f"y ~ x0 + x1 + x2 + x3 {others}").fit(rows).summary()
    assert found.r_squared > 0.92
    assert found.coefficients[2] == pytest.approx(1e6, rel=0.03)
    assert found.noise_sd == pytest.approx(0.27, rel=0.07)


@pytest.mark.parametrize(("others", "levels"), [("", 8), ("+ (1 | g)", 8), ("+ g", 310)])
def test_a_repeated_column_has_its_prior_and_changes_nothing_else(others, levels):
    rows = table(1000, levels).assign(copy=lambda t: 2 * t.z)
    model, without = (Regression(f"y ~ x + {z} {others}").fit(rows) for z in ("z + copy", "z"))
    found, expected = model.summary(), without.summary()
    assert found.prior == "weak"
    assert any("only the prior" in text for text in found.warnings)
    assert found.upper[1] == pytest.approx(expected.upper[1], rel=1e-5)
    assert 1.5 < found.standard_errors[3] * rows["copy"].std() / rows.y.std() < 2.6
    assert_allclose(
        model.predict_interval(rows).upper, without.predict_interval(rows).upper, atol=1e-5
    )


@pytest.mark.parametrize("levels", [4, 70])
def test_an_empty_cell_gets_a_wide_interval(levels):
    rows = table(1500, levels)
    is_left_out = (rows.g == "g0001") & (rows.h == "g0002")
    found = Regression("y ~ g * h").fit(rows[~is_left_out]).predict_interval(rows[is_left_out])
    assert np.all(found.mean_sd > 2 * rows.y.std())
    assert np.all((found.lower < rows.y[is_left_out]) & (rows.y[is_left_out] < found.upper))


@pytest.mark.parametrize("terms", ["x + g", "x + z + g + s(x, 5)"])
@pytest.mark.parametrize("rows", [30, 320])
def test_too_few_rows_get_the_adaptive_prior_until_there_are_more(terms, rows):
    t = table(3 * rows, levels=rows)
    model = Regression(f"y ~ {terms}").partial_fit(t[:rows])
    assert model.summary().prior == "adaptive"
    adaptive = Regression(f"y ~ {terms}", prior_scale="adaptive").fit(t[:rows])
    assert_allclose(model.predict(t), adaptive.predict(t))
    assert Regression.from_bytes(model.to_bytes()).partial_fit(t[rows:]).summary().prior == "weak"


def test_repeating_too_few_rows_does_not_make_them_enough():
    random = np.random.default_rng(2)
    X, y = random.normal(size=(10, 20)), random.normal(size=10)
    assert Regression().fit(np.tile(X, (4, 1)), np.tile(y, 4)).summary().prior == "adaptive"


def test_a_curve_keeps_its_scale_and_is_no_reason_to_fall_back():
    rows = table(20)
    model = Regression("y ~ z + rbf(x, 30)").fit(rows)
    assert model.summary().prior == "weak"
    assert model.summary().noise_sd > 0.5


@pytest.mark.parametrize("scale", ["weak", "adaptive", "integrate"])
def test_a_saved_model_keeps_its_prior(scale):
    model = Regression("y ~ x + z + g", prior_scale=scale).fit(table())
    assert Regression.from_bytes(model.to_bytes()).summary().prior == scale


def test_compare_has_a_prior_that_gives_evidence_its_meaning():
    found = compare(["y ~ x + h", "y ~ x + h + g"], table())
    assert {each.model.summary().prior for each in found.candidates} == {"adaptive"}


@pytest.mark.parametrize(
    ("terms", "levels"), [("x * z + g", 8), ("x + g", 310), ("x + (1 | g)", 8)]
)
def test_the_evidence_ignores_the_units_and_origins_of_the_terms(terms, levels):
    rows = table(700, levels)
    first, second = (
        Regression(f"y ~ {terms}").fit(t).summary()
        for t in (rows, rows.assign(x=2000 + 30 * rows.x))
    )
    assert second.log_evidence == pytest.approx(first.log_evidence, abs=1e-4)


def test_many_factors_have_no_scale_to_search_for():
    random = np.random.default_rng(3)
    rows = pd.DataFrame({f"f{j}": names(random.integers(8, size=800)) for j in range(50)})
    assert_least_squares("y ~ .", rows.assign(y=random.normal(size=800)))
