"""The families other than gaussian, against SciPy's densities and numerical integration."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from suitei import InputError, InvalidArgument, Regression, SuiteiWarning
from suitei.regression import compare

FAMILIES = ["binomial", "poisson", "negative-binomial", "gamma", "student"]


def draw(random, family, eta):
    if family == "binomial":
        return random.binomial(1, special.expit(eta)).astype(float)
    if family == "student":
        return eta + 0.5 * random.standard_t(3, len(eta))
    if family == "gamma":
        return random.gamma(2, np.exp(eta) / 2)
    rate = 1 if family == "poisson" else random.gamma(2, 1 / 2, len(eta))
    return random.poisson(np.exp(eta) * rate).astype(float)


def table_of(family, rows=300, groups=10, spread=0.0, seed=0):
    random = np.random.default_rng(seed)
    x, t = random.normal(size=(2, rows))
    f, g = random.choice(list("abc"), rows), np.arange(rows) % groups
    eta = 0.3 + 0.6 * x + 0.4 * (f == "b") + 0.2 * t + spread * random.normal(size=groups)[g]
    return pd.DataFrame({"y": draw(random, family, eta), "x": x, "t": t, "f": f, "g": g})


def law(family, eta, parameters):
    """SciPy's distribution of the response."""
    if family == "binomial":
        return stats.binom(1, special.expit(eta))
    if family == "poisson":
        return stats.poisson(np.exp(eta))
    if family == "negative-binomial":
        return stats.nbinom(parameters[0], parameters[0] / (parameters[0] + np.exp(eta)))
    if family == "gamma":
        return stats.gamma(parameters[0], scale=np.exp(eta) / parameters[0])
    return stats.t(parameters[1], eta, parameters[0])


def log_density(family, y, eta, parameters=()):
    found = law(family, eta, parameters)
    return found.logpdf(y) if family in ("gamma", "student") else found.logpmf(y)


def design(table):
    return np.column_stack([np.ones(len(table)), table.x, table.f == "b", table.f == "c"])


def gradient(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array([function(point + h) - function(point - h) for h in moves]) / (2 * step)


def hessian(function, point):
    return gradient(lambda at: gradient(function, at, 1e-3), point, 1e-3)


def quantiles(grid, density, levels=(0.025, 0.975)):
    return np.interp(levels, (np.cumsum(density) - density / 2) / density.sum(), grid)


@pytest.mark.parametrize("family", FAMILIES)
def test_ml_is_the_maximum_of_the_likelihood(family):
    table = table_of(family)
    found = Regression("y ~ x + f + offset(t / 5)", family=family, estimate="ml").fit(table)
    summary = found.summary()
    point = np.r_[summary.coefficients, list(summary.family_parameters.values())]

    def total(at):
        return log_density(family, table.y, design(table) @ at[:4] + table.t / 5, at[4:]).sum()

    assert summary.family == family
    assert summary.log_likelihood == pytest.approx(total(point), abs=1e-8)
    assert_allclose(gradient(total, point), 0, atol=1e-4)
    assert summary.aic == pytest.approx(2 * len(point) - 2 * total(point))
    if family in ("binomial", "poisson"):
        assert_allclose(found.covariance_, np.linalg.inv(-hessian(total, point)), atol=1e-7)


def test_gamma_errors_take_pearsons_dispersion():
    table = table_of("gamma")
    model = Regression("y ~ x + f", family="gamma", estimate="ml").fit(table)
    X, mean = design(table), model.predict(table)
    dispersion = np.sum((table.y / mean - 1) ** 2) / (len(table) - 4)
    assert_allclose(model.covariance_, dispersion * np.linalg.inv(X.T @ X), rtol=1e-6)
    assert model.summary().test_df == len(table) - 4


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_groups_have_the_laplace_approximation(family):
    table = table_of(family, rows=160, groups=40, spread=1.2)
    summary = Regression("y ~ x + (1 | g)", family=family, estimate="ml").fit(table).summary()
    y, g = table.y.to_numpy(), table.g.to_numpy()

    def laplace(at):
        u, fixed = np.zeros(40), at[0] + at[1] * table.x.to_numpy()
        for _ in range(30):
            mean = (special.expit if family == "binomial" else np.exp)(fixed + at[2] * u[g])
            weight = mean * (1 - mean) if family == "binomial" else mean
            curvature = 1 + at[2] ** 2 * np.bincount(g, weight)
            u += np.clip((at[2] * np.bincount(g, y - mean) - u) / curvature, -1, 1)
        rows = log_density(family, y, fixed + at[2] * u[g]).sum()
        return rows - u @ u / 2 - np.log(curvature).sum() / 2

    point = np.r_[summary.coefficients, summary.groups[0].sd]
    covariance = np.linalg.inv(-hessian(laplace, point))
    assert summary.log_likelihood == pytest.approx(laplace(point), abs=1e-4)
    assert_allclose(covariance @ gradient(laplace, point), 0, atol=3e-4)
    assert_allclose(summary.standard_errors, np.sqrt(np.diag(covariance))[:2], rtol=3e-3)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "gamma"])
def test_absorbed_effects_equal_factors(family):
    table = table_of(family, spread=0.5)
    absorbed = Regression("y ~ x + t | g + f", family=family, estimate="ml").fit(table)
    plain = Regression("y ~ x + t + factor(g) + f", family=family, estimate="ml").fit(table)
    assert_allclose(absorbed.coef_, plain.coef_[:2], rtol=1e-6)
    assert_allclose(absorbed.covariance_, plain.covariance_[1:3, 1:3], rtol=1e-5)
    assert absorbed.summary().aic == pytest.approx(plain.summary().aic)
    reloaded = Regression.from_bytes(absorbed.to_bytes())
    assert_allclose(reloaded.predict(table), plain.predict(table), rtol=1e-5)


def test_absorbed_levels_that_never_vary_are_left_out():
    table = table_of("poisson")
    table.loc[table.g == 3, "y"] = 0
    settings = {"family": "poisson", "estimate": "ml", "cluster": "g"}
    with pytest.warns(SuiteiWarning) as said:
        whole = Regression("y ~ x | g", **settings).fit(table)
        rest = Regression("y ~ x | g", **settings).fit(table[table.g != 3])
        assert (np.isnan(whole.predict(table)) == (table.g == 3)).all()
    assert any("left out 30 rows" in str(one.message) for one in said)
    assert_allclose(whole.summary().lower, rest.summary().lower)


def test_small_absorbed_levels_are_refused_under_binomial():
    table = table_of("binomial", rows=1200, groups=400)
    with pytest.raises(InputError, match=r"too large(.|\n)*\(1 \| g\)"):
        Regression("y ~ x | g", family="binomial").fit(table)


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_robust_errors_are_the_sandwich(family, estimate):
    table = table_of(family, rows=3000, groups=30, spread=0.4)
    X = design(table)
    for errors in ({"se": "hc1"}, {"cluster": "g"}):
        model = Regression("y ~ x + f", family=family, estimate=estimate, **errors).fit(table)
        eta = X @ np.r_[model.intercept_, model.coef_]
        bread = np.linalg.inv(X.T * law(family, eta, ()).var() @ X)
        scores = pd.DataFrame(X * (table.y - law(family, eta, ()).mean()).to_numpy()[:, None])
        factor = 3000 / 2996
        if "cluster" in errors:
            scores, factor = scores.groupby(table.g).sum(), 30 / 29 * 2999 / 2996
        wanted = np.diag(factor * bread @ scores.T.to_numpy() @ scores.to_numpy() @ bread)
        assert_allclose(np.diag(model.covariance_), wanted, rtol=1e-5 if estimate == "ml" else 5e-3)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
def test_trials_weights_and_single_rows_agree(estimate):
    rows = table_of("binomial").assign(x=lambda table: table.x.round())
    cells = rows.groupby(["x", "f"], as_index=False).y.agg(["sum", "count", "mean"]).reset_index()
    repeats = rows.groupby(["x", "f", "y"]).size().reset_index(name="n")
    settings = {"family": "binomial", "estimate": estimate, "noise": "even"}
    single = Regression("y ~ x + f", **settings).fit(rows)
    for other in (
        Regression("cbind(sum, count - sum) ~ x + f", **settings).fit(cells),
        Regression("mean ~ x + f", **settings).fit(cells, precision_weight="count"),
        Regression("y ~ x + f", **settings).fit(repeats, sample_weight="n"),
    ):
        assert_allclose(other.coef_, single.coef_, atol=1e-6 if estimate != "bayes" else 1e-2)


@pytest.mark.parametrize("events", [(0, 7), (2, 9), (1, 20)])
def test_few_events_have_the_exact_posterior(events):
    table = pd.DataFrame({"arm": ["a", "b"], "yes": events, "no": 20 - np.array(events)})
    model = Regression("cbind(yes, no) ~ arm", family="binomial").fit(table)
    first, slope = np.meshgrid(np.linspace(-25, 5, 500), np.linspace(-5, 30, 600))
    density = stats.t.pdf(slope, 7, scale=2.5)
    for arm, count in enumerate(events):
        density = density * stats.binom.pmf(count, 20, special.expit(first + arm * slope))
    density /= density.sum()
    summary = model.summary()
    sd = summary.standard_errors[1]
    assert summary.coefficients[1] == pytest.approx((density * slope).sum(), abs=0.06 * sd)
    wanted = quantiles(slope[:, 0], density.sum(axis=1))
    assert_allclose([summary.lower[1], summary.upper[1]], wanted, atol=0.2 * sd)
    chances = [(density * special.expit(first + arm * slope)).sum() for arm in (0, 1)]
    assert_allclose(model.predict(table), chances, atol=0.006)
    (effect,) = model.effects(table).effects
    assert effect.estimate == pytest.approx(chances[1] - chances[0], abs=0.01)


def test_a_mild_skew_moves_the_mean():
    """With k counts in all and a flat prior, the log rate has the mean digamma(k)."""
    table = pd.DataFrame({"y": [6.0] * 10})
    found = Regression("y ~ 1", family="poisson").fit(table)
    assert not found.summary().to_dict()["sampled"]
    assert found.intercept_ == pytest.approx(special.digamma(60) - np.log(10), abs=5e-5)
    wanted = special.gammaln(60) - 60 * np.log(10) - 10 * special.gammaln(7)
    assert found.summary().log_evidence == pytest.approx(wanted, abs=2e-3)


def test_student_has_the_exact_posterior():
    y = np.array([0.3, -0.6, 1.1, 0.2, -0.1, 0.8, -1.2, 0.5, 9.0, 0.0])
    summary = Regression("y ~ 1", family="student").fit({"y": y}).summary()
    centres = np.linspace(-4, 5, 181)
    centre, log_scale, root = np.meshgrid(
        centres, np.linspace(-3, 3, 31), np.linspace(0.025, 0.975, 20), indexing="ij"
    )
    logs = sum(stats.t.logpdf(value, root**-2, centre, np.exp(log_scale)) for value in y)
    density = np.exp(logs).sum(axis=(1, 2))
    assert summary.coefficients[0] == pytest.approx(density @ centres / density.sum(), abs=0.02)
    assert_allclose([summary.lower[0], summary.upper[0]], quantiles(centres, density), atol=0.06)


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("size", [30, 1e6])
def test_student_passes_over_wild_rows(estimate, size):
    random = np.random.default_rng(1)
    x = np.sort(random.normal(size=200))
    y = 1 + 2 * x + 0.5 * random.normal(size=200)
    y[-40::2] += size * random.uniform(1, 2, 20)
    model = Regression("y ~ x", family="student", estimate=estimate).fit({"x": x, "y": y})
    assert model.coef_[0] == pytest.approx(2, abs=0.12)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_separation_is_named_under_ml_and_finite_under_bayes(family):
    table = table_of(family)
    table.loc[table.f == "c", "y"] = 0
    with pytest.raises(InputError, match=r"separated by f\[c\], so"):
        Regression("y ~ x + f", family=family, estimate="ml").fit(table)
    summary = Regression("y ~ x + f", family=family).fit(table).summary()
    assert -30 < summary.lower[3] < summary.upper[3] < -2


def test_complete_separation():
    table = {"x": np.arange(20.0), "y": np.arange(20) > 9}
    with pytest.raises(InputError, match="separated by x"):
        Regression("y ~ x", estimate="ml").fit(table)
    summary = Regression("y ~ x").fit(table).summary()
    assert 0 < summary.lower[1] < summary.upper[1] < 10


def test_a_rare_level_without_events_proves_little():
    table = pd.DataFrame({"rare": [0] * 5000 + [1] * 5, "y": [1] * 150 + [0] * 4855})
    summary = Regression("y ~ rare", family="binomial").fit(table).summary()
    assert -12 < summary.lower[1] < 0 < summary.upper[1]


def test_the_prior_depends_on_no_unit_origin_or_reference():
    table = table_of("binomial", rows=60)
    plain = Regression("y ~ x * t + f", family="binomial", estimate="map").fit(table)
    moved = table.assign(x=1e4 * table.x + 1e6, f=table.f.map({"a": "z", "b": "b", "c": "c"}))
    other = Regression("y ~ x * t + f", family="binomial", estimate="map").fit(moved)
    assert_allclose(other.predict(moved), plain.predict(table), rtol=1e-5)


def test_a_stated_prior_is_a_penalty():
    table = table_of("poisson", rows=40)
    mean, precision = np.array([1, 0, 0.5, 0]), np.array([3, 20, 5, 0])
    prior = {"weight_mean": mean, "weight_precision": precision}
    model = Regression("y ~ x + f", family="poisson", estimate="map", prior=prior).fit(table)

    def cost(at):
        rows = log_density("poisson", table.y, design(table) @ at).sum()
        return precision @ (at - mean) ** 2 / 2 - rows

    wanted = optimize.minimize(cost, np.zeros(4), tol=1e-9).x
    assert_allclose(np.r_[model.intercept_, model.coef_], wanted, atol=1e-5)


def test_overdispersed_counts_get_the_wider_law():
    table = table_of("negative-binomial")
    found = Regression("y ~ x + f", family="poisson").fit(table).summary()
    wide = Regression("y ~ x + f", family="negative-binomial").fit(table).summary()
    held = Regression("y ~ x + f", family="poisson", noise="even").fit(table).summary()
    assert (found.family, found.overdispersed) == ("poisson", "negative-binomial")
    assert_allclose(found.standard_errors, wide.standard_errors, rtol=1e-3)
    assert (found.standard_errors > 1.2 * held.standard_errors).all()
    assert "overdispersed" in repr(found)
    plain = Regression("y ~ x + f + t", family="poisson")
    tables = (table_of("poisson", rows=1000, seed=seed) for seed in range(20))
    assert sum(plain.fit(table).summary().overdispersed is not None for table in tables) <= 4


def test_overdispersed_trials_get_the_wider_law():
    random = np.random.default_rng(0)
    yes = random.binomial(40, random.beta(2, 3, 200))
    table = {"yes": yes, "no": 40 - yes}
    model = Regression("cbind(yes, no) ~ 1", family="binomial").fit(table)
    summary = model.summary()
    assert summary.overdispersed == "beta-binomial"
    assert summary.standard_errors[0] == pytest.approx(yes.std() / 40 / 0.24 / 200**0.5, rel=0.1)
    p, phi = special.expit(model.intercept_), summary.family_parameters["phi"]
    wanted = stats.betabinom(40, p * phi, (1 - p) * phi)
    scores = model.evaluate(table)
    assert scores.log_score == pytest.approx(wanted.logpmf(yes).mean(), abs=2e-3)
    lower, upper = wanted.interval(0.95)
    assert scores.coverage == pytest.approx(np.mean((lower <= yes) & (yes <= upper)))


def test_counts_that_are_not_overdispersed_end_at_poisson():
    table = pd.DataFrame({"x": np.arange(40) % 2, "y": 5 + np.arange(40) % 3})
    wide = Regression("y ~ x", family="negative-binomial", estimate="ml").fit(table).summary()
    plain = Regression("y ~ x", family="poisson", estimate="ml").fit(table).summary()
    assert wide.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_predictions_follow_the_predictive_law(family):
    table = table_of(family, rows=1500)
    model = Regression("y ~ x + f", family=family).fit(table)
    new = pd.DataFrame({"x": [-1.0, 0.5, 5.0], "f": list("abc")})
    found, summary = model.predict_interval(new, 0.9), model.summary()
    X = design(new)
    centre, sd = X @ summary.coefficients, np.sqrt(np.diag(X @ model.covariance_ @ X.T))
    z, weights = np.polynomial.hermite_e.hermegauss(40)
    kind = summary.overdispersed or family
    laws = law(kind, centre[:, None] + sd[:, None] * z, list(summary.family_parameters.values()))

    def below(y):
        return laws.cdf(y[:, None]) @ weights / weights.sum()

    assert_allclose(found.mean, laws.mean() @ weights / weights.sum(), rtol=1e-4)
    assert ((found.mean_lower < found.mean) & (found.mean < found.mean_upper)).all()
    for ends, share in ((found.lower, 0.05), (found.upper, 0.95)):
        if family in ("gamma", "student"):
            assert_allclose(below(ends), share, atol=1e-4)
        else:
            assert (ends == ends.round()).all()
            assert ((below(ends - 1) < share) & (share <= below(ends))).all()


@pytest.mark.parametrize("estimate", ["ml", "map", "bayes"])
@pytest.mark.parametrize("family", FAMILIES)
def test_curves_and_groups_are_saved_whole(family, estimate):
    random = np.random.default_rng(2)
    table = pd.DataFrame({"x": random.uniform(0, 6, 600), "g": np.arange(600) % 12})
    eta = 1.5 * np.sin(table.x) + 0.5 * random.normal(size=12)[table.g]
    table["y"] = draw(random, family, eta.to_numpy())
    model = Regression("y ~ s(x, 8) + (1 | g)", family=family, estimate=estimate).fit(table)
    truth = {"binomial": special.expit, "student": np.asarray}.get(family, np.exp)(eta)
    assert np.corrcoef(model.predict(table), truth)[0, 1] > 0.93
    for copy in (Regression.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        assert copy.family == family
        assert repr(copy.summary()) == repr(model.summary())
        assert_allclose(copy.predict_interval(table[:5]).sd, model.predict_interval(table[:5]).sd)
    assert "<svg" in model.plot(table[table.g < 2])


def test_a_curve_takes_more_knots():
    random = np.random.default_rng(0)
    x = np.linspace(0, 90, 1500)
    table = {"x": x, "y": random.poisson(np.exp(1.5 + np.sin(x)))}
    model = Regression("y ~ s(x)", family="poisson", estimate="ml").fit(table)
    assert np.std(np.log(model.predict(table)) - 1.5 - np.sin(x)) < 0.17


def test_many_rows_give_the_same_maximum():
    """Then a sample gives the information of the early steps. It misses the one rare column."""
    random = np.random.default_rng(0)
    X = random.normal(size=(70_000, 8))
    y = draw(random, "binomial", X[:, 0] - 1)
    for rare in (False, True):
        X[:, 7] = np.isin(np.arange(70_000), range(600, 640)) if rare else X[:, 7]
        model = Regression(family="binomial", estimate="ml").fit(X, y)
        mean, ones = model.predict(X), np.c_[np.ones(len(X)), X]
        assert_allclose(ones.T @ (y - mean), 0, atol=1e-7)
        wanted = np.linalg.inv(ones.T * (mean * (1 - mean)) @ ones)
        assert_allclose(np.diag(model.covariance_), np.diag(wanted), rtol=1e-5)


def test_text_is_binomial_and_numbers_get_a_hint():
    table = table_of("binomial")
    worded = table.assign(y=np.where(table.y > 0, "Yes", "No"))
    found = Regression("y ~ x").fit(worded)
    assert found.summary().outcomes == ["No", "Yes"]
    assert "'Yes' counts as 1" in repr(found.summary())
    assert "odds ratio" in repr(found.summary())
    for other in (
        Regression("y ~ x", family="binomial").fit(table),
        Regression().fit(table[["x"]], list(worded.y)),
    ):
        assert_allclose(found.coef_, other.coef_)
    for family, hint in (("binomial", "binomial"), ("poisson", "poisson"), ("gamma", None)):
        model = Regression.from_bytes(Regression("y ~ x").fit(table_of(family)).to_bytes())
        assert (model.summary().family, model.summary().suggested_family) == ("gaussian", hint)
    assert Regression("y ~ x", family="gaussian").fit(table).summary().suggested_family is None


def test_checks_and_contrasts():
    table = table_of("poisson")
    model = Regression("y ~ x + f", family="poisson", estimate="ml").fit(table)
    X, mean, found = design(table), model.predict(table), model.check(table)
    leverages = mean * np.diag(X @ model.covariance_ @ X.T)
    assert_allclose(found.leverages, leverages, rtol=1e-4)
    assert_allclose(found.standardised, (table.y - mean) / np.sqrt(mean * (1 - leverages)), 1e-4)
    assert_allclose(
        found.cooks_distances, found.standardised**2 * leverages / (1 - leverages) / 4, 1e-4
    )
    (contrast,) = model.test("f[b] = f[c]").contrasts
    multiples = np.array([0, 0, 1, -1])
    assert contrast.standard_error == pytest.approx(
        (multiples @ model.covariance_ @ multiples) ** 0.5
    )
    assert contrast.p_value == pytest.approx(2 * stats.norm.sf(abs(contrast.t_value)))


def test_compare_ranks_by_evidence():
    table = table_of("poisson", rows=80).assign(idle=np.arange(80) % 7)
    found = compare(["y ~ 1", "y ~ x", "y ~ x + idle"], table, family="poisson")
    best = found.candidates[0]
    assert best.formula == "y ~ x"
    plain = Regression("y ~ x", family="poisson", estimate="ml")
    assert found.aic[0] == pytest.approx(plain.fit(table).summary().aic)
    errors = [table.y[i] - plain.fit(table.drop(i)).predict(table[i : i + 1])[0] for i in range(80)]
    assert best.loo_rmse == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.02)


@pytest.mark.parametrize(
    ("family", "value", "message"),
    [
        ("poisson", -1, "must be a count"),
        ("poisson", 1.5, "must be a whole number"),
        ("negative-binomial", -2, "must be a count"),
        ("binomial", 1.5, "from 0 to 1"),
        ("binomial", 0.5, "whole number"),
        ("gamma", 0, "above 0"),
        ("student", np.inf, "finite"),
    ],
)
def test_a_bad_response_is_refused_with_its_line(tmp_path, family, value, message):
    table = table_of(family)
    table.loc[7, "y"] = value
    table.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match=f"rows.csv:9: y is .*{message}"):
        Regression("y ~ x", family=family).fit(tmp_path / "rows.csv")


def test_what_cannot_be_right_is_refused_by_name():
    table = table_of("poisson")
    with pytest.raises(InputError, match=r"row 2 .*third class"):
        Regression("y ~ x").fit({"x": [1, 2, 3], "y": ["a", "b", "c"]})
    with pytest.raises(InputError, match="only one value"):
        Regression("y ~ x", family="poisson").fit(table.assign(y=0))
    with pytest.raises(InputError, match="one response"):
        Regression("y + t ~ x", family="student").fit(table)
    with pytest.raises(InputError, match="one yes or no"):
        Regression("y ~ (1 | g)", family="binomial").fit(table_of("binomial", groups=300))
    for settings, name in (
        ({"estimate": "ml", "reml": True}, "reml"),
        ({"noise": "uneven"}, "uneven noise"),
        ({"prior_scale": "ard"}, "ard"),
        ({"noise_sd": 1}, "prior on the noise"),
    ):
        with pytest.raises(InvalidArgument, match=f"{name} is for the family gaussian"):
            Regression("y ~ x", family="poisson", **settings).fit(table)
    model = Regression("y ~ x", family="poisson").fit(table)
    for more in (
        lambda: model.partial_fit(table),
        lambda: model.merge(model),
        lambda: Regression("y ~ x", family="poisson").partial_fit(table),
    ):
        with pytest.raises(InvalidArgument, match="needs all its rows"):
            more()


@pytest.mark.parametrize("family", ["gamma", "negative-binomial"])
def test_ml_finds_groups_that_vary_little_under_a_narrow_law(family):
    random = np.random.default_rng(0)
    x, g = random.normal(size=300), np.arange(300) % 30
    effects = 0.1 * random.normal(size=30)
    y = random.gamma(200, np.exp(1 + 0.3 * x + effects[g]))
    table = pd.DataFrame({"y": y if family == "gamma" else random.poisson(y), "x": x, "g": g})
    summary = Regression("y ~ x + (1 | g)", family=family, estimate="ml").fit(table).summary()
    assert_allclose(summary.groups[0].sd, effects.std(), rtol=0.2)


@pytest.mark.parametrize(("estimate", "size"), [("ml", 99), ("bayes", 999_999)])
def test_student_keeps_its_groups_beside_wild_rows(estimate, size):
    random = np.random.default_rng(0)
    x, g = random.normal(size=300), np.arange(300) % 30
    effects = random.normal(size=30)
    y = np.where(np.arange(300) < 5, size, x + effects[g] + random.normal(size=300))
    model = Regression("y ~ x + (1 | g)", family="student", estimate=estimate)
    summary = model.fit(pd.DataFrame({"y": y, "x": x, "g": g})).summary()
    assert_allclose(summary.groups[0].sd, effects.std(), rtol=0.3)
    assert 0.6 < summary.lower[1] < summary.upper[1] < 1.4


def rare_events(counts, groups, rows):
    """The first few levels have so many events each, and the others none."""
    g, place = np.divmod(np.arange(groups * rows), rows)
    y = place < np.r_[counts, np.zeros(groups - len(counts))][g]
    return pd.DataFrame({"y": y * 1.0, "g": g})


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_levels_without_events_are_predicted_few(family):
    table = rare_events([3, 3, 3, 1], 100, 6)
    model = Regression("y ~ 1 + (1 | g)", family=family, noise="even").fit(table)
    predicted = model.predict(table)
    assert 6 < predicted.sum() < 16
    assert model.evaluate(table).rmse == pytest.approx(np.mean((table.y - predicted) ** 2) ** 0.5)


def test_absorbed_levels_are_predicted_their_own_counts():
    table = rare_events([1, 2] * 50, 100, 6).assign(x=np.random.default_rng(0).normal(size=600))
    model = Regression("y ~ x | g", family="poisson", noise="even").fit(table)
    assert model.predict(table).sum() == pytest.approx(150, rel=0.02)


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
@pytest.mark.parametrize("counts", [[1], [2], [1, 1]])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_one_or_two_events_in_groups_give_a_sane_fit(family, counts):
    table = rare_events(counts, 20, 20)
    model = Regression("y ~ 1 + (1 | g)", family=family).fit(table)
    summary = model.summary()
    assert -40 < summary.lower[0] < summary.coefficients[0] < summary.upper[0]
    assert 0.3 < model.predict(table).sum() / sum(counts) < 3


def test_student_by_ml_refuses_absorbed_levels_of_a_few_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=150)
    table = {"x": x, "y": x + random.normal(size=150), "g": np.arange(150) // 3}
    with pytest.raises(InputError, match="too few rows each"):
        Regression("y ~ x | g", family="student", estimate="ml").fit(table)
