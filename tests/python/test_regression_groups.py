"""Terms with scales of their own, against dense algebra on the rows and against lme4 and fixest."""

import signal
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from suitei import InputError, InvalidArgument, Regression
from suitei.regression import compare

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")


def panel(rows=240, seed=0):
    random = np.random.default_rng(seed)
    g, h, k = (random.integers(levels, size=rows) for levels in (12, 7, 3))
    x, z, v = random.normal(size=(3, rows))
    effects, slopes = random.normal(size=(2, 12))
    y = x + effects[g] + slopes[g] * x / 2 + np.sin(h) + k / 2 + random.normal(size=rows)
    columns = {"x": x, "z": z, "v": v, "y": y, "w": random.uniform(0.5, 2, rows)}
    names = {"g": [f"g{i}" for i in g], "h": h, "k": [f"k{i}" for i in k]}
    return pd.DataFrame(columns | names)


TABLE = panel()


def indicators(values):
    return pd.get_dummies(values).to_numpy(float)


def predicted(model, table):
    found = model.predict_interval(table)
    return np.array([found.mean, found.lower, found.mean_upper])


def generalised(X, y, V):
    """The weights, their covariance over the noise's, the squares, and both log determinants."""
    white = np.linalg.solve(V, np.column_stack([X, y]))
    information = X.T @ white[:, :-1]
    weights = np.linalg.solve(information, X.T @ white[:, -1])
    squares = (y - X @ weights) @ white[:, -1]
    determinants = np.linalg.slogdet(V)[1], np.linalg.slogdet(information)[1]
    return weights, np.linalg.inv(information), squares, *determinants


@pytest.mark.parametrize("reml", [False, True])
def test_group_terms_maximise_the_likelihood_of_the_rows(reml):
    t = TABLE.head(120)
    X, y = np.column_stack([np.ones(len(t)), t.x, indicators(t.k)[:, 1:]]), t.y.to_numpy()
    G, H = indicators(t.g), indicators(t.h)
    count = len(t) - 4 * reml

    def covariance(p):
        root = X[:, :2] @ [[p[0], 0], [p[1], p[2]]]
        return np.diag(1 / t.w) + G @ G.T * (root @ root.T) + p[3] ** 2 * H @ H.T

    def deviance(p):
        _, _, squares, rows, weights = generalised(X, y, covariance(p))
        return rows + reml * weights + count * (1 + np.log(2 * np.pi * squares / count))

    best = optimize.minimize(deviance, [1, 0, 1, 1], jac="3-point")
    V = covariance(best.x)
    weights, spread, squares, *_ = generalised(X, y, V)
    model = Regression("y ~ x + k + (1 + x | g) + (1 | h)", estimate="ml", reml=reml)
    found = model.fit(t, precision_weight="w").summary()
    a, b, c, d = best.x
    assert found.deviance == pytest.approx(best.fun, abs=1e-6)
    assert found.aic == pytest.approx(best.fun + 2 * 9)
    assert_allclose(found.coefficients, weights, rtol=1e-4)
    assert_allclose(model.covariance_, spread * squares / count, rtol=1e-3, atol=1e-6)
    sds = np.abs([a, np.hypot(b, c), d]) * np.sqrt(squares / count)
    assert_allclose([term.sd for term in found.groups], sds, rtol=1e-4)
    assert_allclose(found.groups[1].correlations, np.sign(a) * b / np.hypot(b, c), atol=1e-4)
    effects = d**2 * H.T @ np.linalg.solve(V, y - X @ weights)
    assert_allclose(found.groups[2].effects, effects, atol=1e-4)
    wald = weights[2:] @ np.linalg.solve(spread[2:, 2:], weights[2:]) * count / squares
    df = found.to_dict()["term_tests"][1]["denominator_df"]
    assert 90 < df < count
    assert found.term_tests[1].p_value == pytest.approx(stats.f.sf(wald / 2, 2, df), rel=1e-2)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + (1 | g)"])
def test_bayes_matches_integration_over_both_scales(formula):
    t = TABLE.head(50)
    G, y, ones = indicators(t.g), t.y.to_numpy(), np.ones((50, 1))
    x = (t.x - t.x.mean()).to_numpy() / t.x.std(ddof=0)
    logs, means, variances = [], [], []
    for a, b in np.exp(np.mgrid[-7:6:0.4, -7:4:0.4].reshape(2, -1).T):
        V = np.eye(50) + a**2 * np.outer(x, x) + b**2 * G @ G.T
        height, spread, squares, rows, weights = generalised(ones, y, V)
        prior = np.log(0.4**2 * 4 * a * b / np.pi**2 / (1 + a**2) / (1 + b**2))
        fit = special.gammaln(49 / 2) - 49 / 2 * np.log(np.pi * squares)
        logs.append(prior + fit - (rows + weights) / 2)
        pull = a**2 * np.linalg.solve(V, x)
        means.append(pull @ (y - height))
        variances.append(squares / 47 * (a**2 * (1 - pull @ x) + pull.sum() ** 2 * spread[0, 0]))
    shares = special.softmax(logs)
    mean = shares @ means
    sd = np.sqrt(shares @ (variances + (means - mean) ** 2))
    found = Regression(formula, prior_scale="adaptive").fit(t).summary()
    assert found.log_evidence == pytest.approx(special.logsumexp(logs), abs=0.05)
    assert found.coefficients[1] * t.x.std(ddof=0) == pytest.approx(mean, abs=0.03 * sd)
    assert found.standard_errors[1] * t.x.std(ddof=0) == pytest.approx(sd, rel=0.03)


FORMULAS = [
    "y ~ x + z + v + g + k",
    "y ~ k/x",
    "y ~ (x + I(x^2)) * k + z",
    "y ~ g * k",
    "y ~ x + (1 + x | g) + (1 | g:k)",
    "y ~ x + I(x^2) + z + k | g + h",
]


@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ s(x) + k"])
@pytest.mark.parametrize("scale", ["weak", "adaptive"])
def test_the_priors_ignore_units_origins_and_names(formula, scale):
    other = TABLE.assign(x=3e4 - 50 * TABLE.x, y=7 * TABLE.y)
    other = other.replace({"g0": "last", "k0": "last"})
    first, second = (Regression(formula, prior_scale=scale).fit(t) for t in (TABLE, other))
    assert_allclose(predicted(second, other), 7 * predicted(first, TABLE), atol=1e-4)


def test_coefficients_draws_and_predictions_tell_one_story():
    model = Regression("y ~ x * k + z + v", prior_scale="adaptive").fit(TABLE)
    K = indicators(TABLE.k)[:, 1:]
    X = np.column_stack([np.ones(240), TABLE.x, K, TABLE.z, TABLE.v, K * TABLE[["x"]].to_numpy()])
    found = model.predict_interval(TABLE)
    assert_allclose(X @ model.summary().coefficients, found.mean, atol=1e-10)
    assert_allclose(np.sqrt(np.sum(X @ model.covariance_ * X, axis=1)), found.mean_sd)
    draws = model.draw(20_000).coefficients @ X[:5].T
    assert_allclose(draws.mean(axis=0), found.mean[:5], atol=0.01)
    assert_allclose(draws.std(axis=0), found.mean_sd[:5], rtol=0.03)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("formula", [*FORMULAS, "y ~ s(x, 12, -3, 3) + (1 | h)"])
def test_batches_merges_and_files_give_the_one_pass_fit(formula, estimate):
    table = TABLE.sort_values("g")
    new = lambda: Regression(formula, estimate=estimate)  # noqa: E731
    whole = new().fit(table)
    merged = new().partial_fit(table[150:]).partial_fit(table[:3])
    merged = merged.merge(new().partial_fit(table[3:150]))
    assert_allclose(predicted(merged, table), predicted(whole, table), atol=1e-6)
    loaded = Regression.from_bytes(whole.to_bytes())
    assert loaded.summary().to_dict() == whole.summary().to_dict()


def test_a_few_real_slopes_are_not_dragged_to_zero():
    random = np.random.default_rng(1)
    for rows, columns in [(200, 51), (60, 100)]:
        held = []
        for _ in range(30):
            X = random.normal(size=(rows, columns))
            y = X[:, 0] + 30 * X[:, 1] + random.normal(size=rows)
            found = Regression(prior_scale="adaptive").fit(X, y).summary()
            held.append(found.lower[1] < 1 < found.upper[1])
            assert np.abs(found.coefficients[3:]).mean() < 0.05
        assert np.mean(held) > 0.8


def test_a_new_level_has_the_wider_interval():
    rows = pd.DataFrame({"x": 0.0, "g": ["g1", "new"]})
    model = Regression("y ~ x + (1 | g)", estimate="ml").fit(TABLE)
    found, summary = model.predict_interval(rows), model.summary()
    assert list(found.flag) == ["", "new_level"]
    assert found.mean[1] == pytest.approx(model.intercept_)
    assert found.mean[0] == pytest.approx(model.intercept_ + summary.groups[0].effects[1])
    sd = np.hypot(summary.standard_errors[0], summary.groups[0].sd)
    assert found.mean_sd[1] == pytest.approx(sd)
    for formula in ("y ~ x + g", "y ~ x | g"):
        assert Regression(formula).fit(TABLE).predict_interval(rows).flag[1] == "unseen_category"


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("(1 | g/k)", "(1 | g) + (1 | g:k)"),
        ("(x || g)", "(1 | g) + (0 + x | g)"),
        (". - w - h - k + (1 | g)", "x + z + v + (1 | g)"),
        ("x | g^k", "x | g:k"),
    ],
)
def test_short_forms(short, long):
    first, second = (Regression(f"y ~ {f}", estimate="ml").fit(TABLE) for f in (short, long))
    assert_allclose(first.predict(TABLE), second.predict(TABLE), atol=1e-6)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("factors", ["g", "g + h"])
def test_absorbing_gives_the_fit_with_indicators(factors, weight):
    table = TABLE.assign(t=TABLE.z + 2000, h=TABLE.h.astype(str), fixed=TABLE.g.str.len() / 3)
    terms = "x + poly(t, 3) + k"
    short = Regression(f"y ~ {terms} + fixed | {factors}", estimate="ml")
    long = Regression(f"y ~ {terms} + {factors}", estimate="ml")
    found, expected = (m.fit(table, precision_weight=weight).summary() for m in (short, long))
    assert found.dropped_terms == ["fixed"]
    assert_allclose(found.coefficients[:6], expected.coefficients[1:7], rtol=1e-7)
    assert_allclose(found.standard_errors[:6], expected.standard_errors[1:7], rtol=1e-7)
    for name in ("residual_df", "r_squared", "adjusted_r_squared", "noise_sd", "aic"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name))
    tolerance = 1e-5 if factors == "g" else 0.05
    assert_allclose(predicted(short, table), predicted(long, table), atol=tolerance)


def test_clustered_errors_leave_out_nested_effects():
    D = np.column_stack([indicators(TABLE.g), indicators(TABLE.h)])
    x, y = (v - D @ np.linalg.lstsq(D, v, rcond=None)[0] for v in (TABLE.x, TABLE.y))
    scores = x * (y - x * (x @ y) / (x @ x)) / (x @ x)
    table = TABLE.assign(copy=TABLE.g)
    for column, parameters in [("g", 8), ("copy", 8), ("k", 19)]:
        sums = scores.groupby(table[column]).sum()
        factor = len(sums) / (len(sums) - 1) * 239 / (240 - parameters)
        found = Regression("y ~ x | g + h", estimate="ml", cluster=column).fit(table).summary()
        assert found.standard_errors[0] == pytest.approx(np.sqrt(factor * sums @ sums), rel=1e-8)


def test_a_smooth_is_the_natural_spline_that_its_penalty_calls_for():
    from scipy.interpolate import make_smoothing_spline

    x = np.linspace(0, 1, 15)
    y = np.sin(6 * x) + np.random.default_rng(2).normal(0, 0.2, 15)
    model = Regression("y ~ s(x, 15)", estimate="ml", reml=True).fit({"x": x, "y": y})
    grid = np.linspace(0, 1, 50)

    def gap(log_penalty):
        spline = make_smoothing_spline(x, y, lam=np.exp(log_penalty))
        return np.sum((spline(grid) - model.predict({"x": grid})) ** 2)

    assert optimize.minimize_scalar(gap, (-10, -6)).fun < 1e-12
    for outside in ([1 - 1e-4, 1, 2, 3], [1e-4, 0, -1, -2]):
        slopes = np.diff(model.predict({"x": np.array(outside)})) / np.diff(outside)
        assert_allclose(slopes, slopes[0], rtol=1e-5)


def test_bumps_stay_calm_in_a_gap_and_say_so():
    random = np.random.default_rng(3)
    x = np.concatenate([random.uniform(0, 3, 60), random.uniform(7, 10, 60)])
    table = {"x": x, "y": 10 + x + np.sin(2 * x) + random.normal(0, 0.3, 120)}
    found = Regression("y ~ rbf(x, 30)").fit(table).predict_interval({"x": [1.5, 5, 11, np.nan]})
    assert abs(found.mean[1] - 15) < 4
    assert list(found.extrapolated) == [False, True, True, False]
    assert list(found.flag) == ["", "", "", "missing"]


def test_the_evidence_finds_the_terms():
    formulas = ["y ~ x", "y ~ x + (1 | g)", "y ~ x + (x | g) + (1 | h)"]
    assert [one.formula for one in compare(formulas, TABLE).candidates] == formulas[::-1]


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("y ~ x + (1 | g) | h", {}, "both group terms and absorbed"),
        ("y ~ x | g | h", {}, "too many bars"),
        ("y ~ (cut(x, 3) | g)", {}, "cannot stand before the bar"),
        ("y ~ (1 | log(w))", {}, "does not name groups"),
        ("y ~ (1 | w)", {"estimate": "ml"}, "cannot be told from the noise"),
        ("y ~ x | w", {}, "degrees of freedom"),
        ("y ~ s(x)", {"ridge": 1}, "only the default prior"),
        ("y ~ (1 | g)", {"reml": True}, "needs the estimate ml"),
        ("y ~ (1 | g)", {"estimate": "ml", "se": "hc1"}, "without group terms"),
    ],
)
def test_refusals(formula, settings, message):
    with pytest.raises((InputError, InvalidArgument), match=message):
        Regression(formula, **settings).fit(TABLE)


@pytest.mark.parametrize("scale", ["adaptive", "integrate"])
def test_an_interrupt_stops_a_wide_solve(scale):
    X = np.random.default_rng(4).normal(size=(1100, 1150))
    model = Regression(prior_scale=scale, threads=1).partial_fit(X[1:], X[1:, 0] + X[:-1, 1])
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.summary()
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < 1.1


def test_values_from_lme4_fixest_and_mgcv(cli, shared_data):
    def fit(name, formula, *flags):
        path = shared_data / "regression" / name
        return cli.json("regress", "fit", path, formula, "--estimate", "ml", *flags)

    def sds(found):
        return [*(term["sd"] for term in found["groups"]), found["noise_sd"]]

    found = fit("sleepstudy.csv", "Reaction ~ Days + (Days | Subject)")
    assert found["deviance"] == pytest.approx(1751.939344, abs=1e-5)
    assert_allclose(sds(found), [23.780, 5.717, 25.592], atol=1e-3)
    found = fit("sleepstudy.csv", "Reaction ~ Days + (Days | Subject)", "--reml")
    assert found["deviance"] == pytest.approx(1743.628272, abs=1e-5)
    assert_allclose(sds(found)[:2], [24.741, 5.922], atol=1e-3)
    assert_allclose(found["standard_errors"], [6.8246, 1.5458], atol=1e-4)
    assert_allclose(found["coefficient_df"], [17, 17], atol=5e-3)
    found = fit("insteval.csv.gz", "y ~ service + (1 | s) + (1 | d) + (1 | dept)")
    assert found["deviance"] == pytest.approx(237721.7688, abs=1e-3)
    assert_allclose(sds(found), [0.32553, 0.51498, 0.07852, 1.17749], atol=3e-5)
    for flags, error in [([], 0.0297661993), (["--cluster", "firm"], 0.0302204427)]:
        found = fit("petersen.csv", "y ~ x | firm + year", *flags)
        assert_allclose(
            found["coefficients"] + found["standard_errors"], [0.9700492634, error], 1e-8
        )

    table = pd.read_csv(shared_data / "regression/mcycle.csv")
    for settings in ({}, {"estimate": "ml", "reml": True}):
        errors = []
        for fold in range(10):
            held = table.index % 10 == fold
            model = Regression("accel ~ s(times)", **settings).fit(table[~held])
            errors.extend(model.predict(table[held]) - table.accel[held])
        assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(23.04, rel=0.03)


def test_absorbed_effects_from_unconnected_sets_are_not_added():
    table = TABLE.assign(h=TABLE.k + TABLE.h.astype(str), g=TABLE.k + TABLE.g)
    rows = pd.DataFrame({"x": 0.0, "g": "k0g1", "h": ["k01", "k11"]})
    for formula in ("y ~ x | g + h", "y ~ x + g + h"):
        found = Regression(formula, estimate="ml").fit(table).predict_interval(rows)
        assert list(found.flag) == ["", "not_estimable"]


def test_group_effects_too_large_to_resolve_the_noise_say_so():
    table = TABLE.assign(y=TABLE.y + 1e9 * np.sin(TABLE.h))
    with pytest.warns(UserWarning, match="before it settled"):
        Regression("y ~ x + (1 | h)", estimate="ml").fit(table)


def test_a_scale_that_the_first_batch_decided_says_so():
    table = TABLE.sort_values("x")
    whole = Regression("y ~ scale(x)").fit(table)
    batched = Regression("y ~ scale(x)").partial_fit(table[:100]).partial_fit(table[100:])
    said = [any("of the first" in text for text in x.summary().warnings) for x in (whole, batched)]
    assert said == [False, True]


@pytest.mark.parametrize("settings", [{"estimate": "ml"}, {"estimate": "ml", "cluster": "g"}, {}])
def test_absorbed_effects_need_no_other_term(settings):
    model = Regression.from_bytes(Regression("y ~ 1 | g + h", **settings).fit(TABLE).to_bytes())
    dummies = Regression("y ~ g + factor(h)", estimate="ml").fit(TABLE)
    summary = model.summary()
    assert summary.terms == []
    assert summary.residual_df == dummies.summary().residual_df
    assert summary.r_squared == pytest.approx(dummies.summary().r_squared)
    assert_allclose(model.predict_interval(TABLE).mean, dummies.predict(TABLE), atol=1e-8)
    assert model.coef_.shape == (0,)
    assert model.covariance_.shape == (0, 0)
    assert len(model.check(TABLE).residuals) == len(TABLE)
