"""Smooths, against the curves that made the data and against dense algebra on the rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize
from scipy.interpolate import CubicSpline, make_smoothing_spline

from suitei import InputError, Regression
from suitei.regression import compare

SETTINGS = {
    "ml": {"estimate": "ml"},
    "reml": {"estimate": "ml", "reml": True},
    "map": {"estimate": "map"},
    "bayes": {},
}
every_estimate = pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)


def noisy(x, truth, sd=0.3, seed=0):
    return {"x": x, "y": truth + np.random.default_rng(seed).normal(0, sd, len(x))}


def rmse(model, table, truth):
    return np.sqrt(np.mean((model.predict(table) - truth) ** 2))


def coverage(model, table, truth):
    found = model.predict_interval(table)
    return np.mean((found.mean_lower < truth) & (truth < found.mean_upper))


@every_estimate
def test_many_knots_find_the_curve_and_the_model_opens(settings):
    x = np.arange(1000.0)
    table = noisy(x, np.sin(x / 10.6), 0.2)
    model = Regression("y ~ s(x, 100)", **settings).fit(table)
    assert model.summary().noise_sd == pytest.approx(0.2, rel=0.1)
    assert rmse(model, table, np.sin(x / 10.6)) < 0.07
    assert_allclose(Regression.from_bytes(model.to_bytes()).predict(table), model.predict(table))


@every_estimate
def test_the_search_passes_the_peak_of_the_flat_line(settings):
    x = np.arange(336.0)
    table = {"x": x, "y": np.sin(x / 3.82) + (x * x % 17 - 8) / 25}
    summary = Regression("y ~ s(x, 60)", **settings).fit(table).summary()
    assert summary.r_squared == pytest.approx(0.94, abs=0.01)
    if settings == SETTINGS["ml"]:
        assert summary.deviance == pytest.approx(173.61, abs=0.01)


@every_estimate
@pytest.mark.parametrize(("rows", "cycles"), [(100, 5), (200, 14), (400, 30)])
def test_a_curve_with_many_turns_takes_the_knots_that_it_needs(rows, cycles, settings):
    x = np.arange(float(rows))
    truth = np.sin(2 * np.pi * cycles * x / rows)
    table = noisy(x, truth, 0.2)
    assert rmse(Regression("y ~ s(x)", **settings).fit(table), table, truth) < 0.15


def waves_on(knots, x):
    """The natural splines that are zero at both ends, with a roughness of |weights|^2."""
    splines, gaps = CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), np.diff(knots)
    B = np.diag((gaps[:-1] + gaps[1:]) / 3)
    B += np.diag(gaps[1:-1] / 6, 1) + np.diag(gaps[1:-1] / 6, -1)
    Z = splines(x)[:, 1:-1] @ linalg.inv(linalg.cholesky(B) @ splines(knots[1:-1], 2)[:, 1:-1])
    line = np.column_stack([np.ones(len(x)), x])
    return Z - line @ np.linalg.lstsq(line, Z)[0]


def deviance_of(flat, blocks, y, reml):
    """As a function of the log of each block's variance, over the noise's."""
    X, count = np.column_stack([*blocks, flat, y]), len(y) - flat.shape[1] * reml
    R = np.linalg.qr(X, mode="r")

    def deviance(logs):
        roots = np.repeat(np.exp(-np.asarray(logs) / 2), [Z.shape[1] for Z in blocks])
        penalty = np.eye(len(roots), X.shape[1]) * roots[:, None]
        pivots = np.abs(np.diag(np.linalg.qr(np.vstack([R, penalty]), mode="r")))
        ratio = np.log(pivots[: -1 if reml else len(roots)]).sum() - np.log(roots).sum()
        return 2 * ratio + count * (1 + np.log(2 * np.pi * pivots[-1] ** 2 / count))

    return deviance


@pytest.mark.parametrize("seed", range(30))
def test_no_scale_on_a_grid_beats_the_one_found(seed):
    random = np.random.default_rng(seed)
    rows, knots, reml = random.integers(80, 250), random.integers(8, 60), seed % 2 == 0
    x = random.uniform(0, 1, rows)
    cycles = random.uniform(0.2, knots / 3, random.integers(1, 4))
    waves = np.sin(2 * np.pi * (cycles * x[:, None] + random.uniform(size=len(cycles))))
    table = noisy(x, waves @ random.normal(size=len(cycles)), 10 ** random.uniform(-2, 0), seed)
    model = Regression(f"y ~ s(x, {knots}, 0, 1)", estimate="ml", reml=reml).fit(table)
    flat = np.column_stack([np.ones(rows), x])
    deviance = deviance_of(flat, [waves_on(np.linspace(0, 1, knots), x)], table["y"], reml)
    least = min(map(deviance, np.arange(-15, 30, 0.1)))
    assert least - 0.1 < model.summary().deviance < least + 1e-3


@pytest.mark.parametrize("reml", [False, True])
def test_several_smooths_reach_the_joint_maximum(reml):
    random = np.random.default_rng(5)
    X = random.uniform(0, 1, (300, 4))
    y = np.sin(50 * X[:, 0]) + np.sin(6 * X[:, 1]) + X[:, 2] ** 3 + random.normal(0, 0.2, 300)
    formula = "y ~ " + " + ".join(f"s({name}, 30, 0, 1)" for name in "abcd")
    table = dict(zip("abcd", X.T, strict=True)) | {"y": y}
    found = Regression(formula, estimate="ml", reml=reml).fit(table).summary()
    blocks = [waves_on(np.linspace(0, 1, 30), x) for x in X.T]
    flat = np.column_stack([np.ones(300), X])
    best = optimize.minimize(
        deviance_of(flat, blocks, y, reml), [14, 6, 2, -5], method="L-BFGS-B", tol=1e-12
    )
    assert found.deviance == pytest.approx(best.fun, abs=0.01)
    assert found.noise_sd == pytest.approx(0.2, rel=0.15)


@pytest.mark.parametrize("log_sd", [1, 1.5, 2])
def test_the_band_holds_a_curve_of_a_skewed_x(log_sd):
    held = []
    for seed in range(6):
        x = np.random.default_rng(100 + seed).lognormal(0, log_sd, 500)
        table = noisy(x, np.log(x), seed=seed)
        held.append(coverage(Regression("y ~ s(x)").fit(table), table, np.log(x)))
    assert np.mean(held) > 0.88


RANDOM = np.random.default_rng(7)
UNIT = RANDOM.uniform(0, 1, 300)


@every_estimate
@pytest.mark.parametrize(
    ("x", "curve", "most"),
    [
        pytest.param(np.r_[UNIT, 20], lambda x: np.sin(6 * x), 0.07, id="outlier"),
        pytest.param(np.r_[UNIT, 99999999], lambda x: np.sin(6 * x), 0.09, id="sentinel"),
        pytest.param(UNIT + 100 * (UNIT > 0.5), lambda x: np.sin(12 * x), 0.09, id="gap"),
        pytest.param(RANDOM.standard_cauchy(400), np.tanh, 0.08, id="two tails"),
        pytest.param(np.exp(6 * np.tan(2 * UNIT - 1) ** 3), np.log, 0.3, id="vast range"),
        pytest.param(RANDOM.exponential(1, 400), lambda x: np.sin(2 * x), 0.08, id="one tail"),
        pytest.param(np.tile([0, 1, 10, 100, 1e3], 40), lambda x: x / (3 + x), 0.08, id="doses"),
        pytest.param(np.tile([3.0, 5.0], 50), np.sqrt, 0.08, id="two values"),
        pytest.param(1.7e9 + UNIT, lambda x: np.sin(6 * (x - 1.7e9)), 0.07, id="far origin"),
        pytest.param(UNIT, lambda x: 2.0 * (x > 0.5), 0.2, id="step"),
        pytest.param(UNIT[:12], lambda x: 3 * x * x, 0.3, id="few rows"),
    ],
)
def test_knots_follow_the_data(x, curve, most, settings):
    table = noisy(x, curve(x))
    model = Regression("y ~ s(x)", **settings).fit(table)
    assert rmse(model, table, curve(x)) < most
    assert_allclose(Regression.from_bytes(model.to_bytes()).predict(table), model.predict(table))


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
@every_estimate
@pytest.mark.parametrize("curve", [np.sin, np.square, np.negative, np.zeros_like])
def test_a_curve_without_noise_is_followed_and_the_model_opens(curve, settings):
    table = {"x": 6 * UNIT, "y": curve(6 * UNIT)}
    model = Regression.from_bytes(Regression("y ~ s(x)", **settings).fit(table).to_bytes())
    assert rmse(model, table, table["y"]) < 1e-3


def test_uneven_knots_give_the_smoothing_spline():
    x = np.sort(np.random.default_rng(1).beta(2, 3, 40))
    table = noisy(x, np.sin(8 * x), 0.2)
    model = Regression("y ~ s(x, 150)", estimate="ml", reml=True).fit(table)

    def gap(log_penalty):
        spline = make_smoothing_spline(x, table["y"], lam=np.exp(log_penalty))
        return np.max(np.abs(spline(x) - model.predict(table)))

    assert optimize.minimize_scalar(gap, bounds=(-14, -4), method="bounded").fun < 1e-3


def test_the_effective_degrees_of_freedom_are_the_trace_of_the_smoother():
    table = noisy(UNIT, np.sin(9 * UNIT))
    model = Regression("y ~ s(x)", estimate="ml", reml=True).fit(table)
    summary = model.summary()
    leverages = (model.predict_interval(table).mean_sd / summary.noise_sd) ** 2
    (curve,) = summary.curves
    assert (curve.term, curve.knots) == ("s(x)", 24)
    assert curve.effective_df == pytest.approx(leverages.sum() - 1, rel=1e-6)
    assert "s(x)[" not in str(summary)
    assert f"{curve.effective_df:.1f}" in str(summary)


@every_estimate
def test_each_level_has_a_roughness_of_its_own(settings):
    random = np.random.default_rng(3)
    x, level = random.uniform(0, 1, 1200), np.arange(1200) % 4
    truth = np.choose(level, [np.sin(14 * x), np.cos(20 * x), 2 * x, 0 * x])
    table = noisy(x, truth) | {"f": np.array(list("abcd"))[level]}
    model = Regression("y ~ s(x, by = f)", **settings).fit(table)
    errors = model.predict(table) - truth
    assert np.sqrt(np.mean(errors[level >= 2] ** 2)) < 0.04
    curves = model.summary().curves
    assert [curve.term for curve in curves] == [f"f[{name}]:s(x)" for name in "abcd"]
    assert [curve.effective_df > 6 for curve in curves] == [True, True, False, False]
    assert_allclose(
        Regression("y ~ f + s(x):f", **settings).fit(table).predict(table), truth + errors
    )


def test_a_number_may_multiply_a_smooth():
    z = np.random.default_rng(4).normal(size=300)
    truth = z * (1 + np.sin(70 * UNIT))
    table = noisy(UNIT, truth, 0.2) | {"z": z}
    assert rmse(Regression("y ~ s(x, by = z)").fit(table), table, truth) < 0.12


def test_compare_gives_a_smooth_its_knots():
    x = np.arange(400.0)
    best = compare(["y ~ x", "y ~ s(x)"], noisy(x, np.sin(x / 3), 0.2)).candidates[0]
    assert best.formula == "y ~ s(x)"
    assert best.loo_rmse < 0.25


@pytest.mark.parametrize("term", ["s(x)", "cut(x, 3)", "rbf(exp(x), 4)"])
def test_batches_that_leave_a_measured_range_are_refused(term):
    table = pd.DataFrame(noisy(UNIT, np.sin(6 * UNIT))).sort_values("x")
    model = Regression(f"y ~ {term}").partial_fit(table[:100])
    with pytest.raises(InputError, match="range of the first rows"):
        model.partial_fit(table[100:])
    assert model.summary().rows == 100


def test_batches_in_any_other_order_find_the_curve():
    table = pd.DataFrame(noisy(UNIT, np.sin(6 * UNIT)))
    model = Regression("y ~ s(x)")
    for first in range(0, 300, 50):
        model.partial_fit(table[first : first + 50])
    assert rmse(model, table, np.sin(6 * UNIT)) < 0.07


def test_a_sorted_batch_is_refused_from_a_pipe_too(cli, tmp_path):
    table = pd.DataFrame(noisy(UNIT, np.sin(6 * UNIT)))
    table[table.x < 0.5].to_csv(tmp_path / "low.csv", index=False)
    cli("regress", "fit", "low.csv", "y ~ s(x)", "-o", "m.suitei")
    update = ["regress", "update", "m.suitei", "-", "-o", "more.suitei"]
    refusal = cli(*update, input=table[table.x >= 0.5].to_csv(index=False), status=1)
    assert "range of the first rows" in refusal.stderr
    cli(*update, input=table[table.x < 0.52].to_csv(index=False))
