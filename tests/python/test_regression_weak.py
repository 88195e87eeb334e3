"""The default prior leaves plain terms to the rows. Least squares is the oracle throughout."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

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
    weak, ml = (Regression(formula, estimate=e, noise="even").fit(rows) for e in ("bayes", "ml"))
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


@pytest.mark.parametrize("is_category", [False, True])
@pytest.mark.parametrize("curve", ["fourier(x, 4, 24)", "poly(x, 3)", "s(x, 8)"])
def test_a_shrunk_curve_controls_for_its_number(curve, is_category):
    held = []
    for seed in range(25):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 24, 240)
        cause = np.sin(2 * np.pi * x / 24)
        t = cause + random.normal(0, 0.3, 240)
        rows = {"x": x, "y": 0.4 * cause + random.normal(size=240)}
        rows["t"] = np.where(t > 0, "yes", "no") if is_category else t
        found = Regression(f"y ~ t + {curve}").fit(rows).summary()
        held.append(found.lower[1] < 0 < found.upper[1])
    assert sum(held) >= 21


def test_a_group_scale_matches_integration_under_its_half_t_prior():
    random = np.random.default_rng(4)
    g = np.repeat(np.arange(6), 5)
    y = 10 * random.normal(size=6)[g] + random.normal(size=30)
    means = y.reshape(6, 5).mean(axis=1)
    difference = means[1::2].mean() - means[::2].mean()
    within, between = np.sum((y - means[g]) ** 2), 5 * 3 * (means[::2].var() + means[1::2].var())
    scales = np.exp(np.arange(-8, 14, 0.05))
    ratios = 1 + 5 * scales**2
    squares = within + between / ratios
    logs = np.log(scales) + stats.t.logpdf(scales, 0.5) - 2 * np.log(ratios) - 14 * np.log(squares)
    errors = np.sqrt(squares / 28 * ratios * 2 / 15)
    found = Regression("y ~ t + (1 | g)").fit({"y": y, "t": g % 2, "g": g}).summary()
    below = special.softmax(logs) @ stats.t.cdf((found.upper[1] - difference) / errors, 28)
    assert found.coefficients[1] == pytest.approx(difference)
    assert below == pytest.approx(0.975, abs=1e-3)
