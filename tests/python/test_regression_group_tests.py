"""Satterthwaite's degrees of freedom, and the refusal of group terms that cannot be identified."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from suitei import InputError, Regression

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")

# Milliken and Johnson's machines, as in nlme: 6 workers use each of 3 machines 3 times.
SCORES = """
    52.0 52.8 53.1 51.8 52.8 53.1 60.0 60.2 58.4 51.1 52.3 50.3 50.9 51.8 51.4 46.4 44.8 49.2
    62.1 62.6 64.0 59.7 60.0 59.0 68.6 65.8 69.7 63.2 62.8 62.2 64.8 65.0 65.4 43.7 44.2 43.0
    67.5 67.2 66.9 61.5 61.7 62.3 70.8 70.6 71.0 64.1 66.2 64.0 72.1 72.0 71.1 62.0 61.4 60.5"""


def reml(formula, table):
    return Regression(formula, estimate="ml", reml=True).fit(table)


def test_machines_have_lmertests_degrees_of_freedom():
    table = {
        "score": np.array(SCORES.split(), float),
        "Machine": np.repeat(list("ABC"), 18),
        "Worker": np.tile(np.repeat(list("uvwxyz"), 3), 3),
    }
    model = reml("score ~ Machine + (1 | Worker/Machine)", table)
    found = model.summary()
    assert_allclose(found.coefficient_df, [8.5217, 10, 10], atol=2e-3)
    assert found.p_values[2] == pytest.approx(7.9065e-05, rel=2e-3)
    half_width = stats.t.ppf(0.975, 10) * found.standard_errors[2]
    assert found.upper[2] - found.coefficients[2] == pytest.approx(half_width, rel=1e-4)
    test = found.term_tests[0]
    assert test.p_value == pytest.approx(stats.f.sf(test.f_statistic, 2, 10), rel=2e-3)
    contrast = model.test("Machine[C] = Machine[B]").contrasts[0]
    assert contrast.p_value == pytest.approx(2 * stats.t.sf(contrast.t_value, 10), rel=2e-3)


def test_a_split_plot_tests_each_term_in_its_own_stratum():
    random = np.random.default_rng(0)
    plot, within = np.divmod(np.arange(36), 4)
    y = 2 * random.normal(size=9)[plot] + random.normal(size=36)
    table = {"y": y, "a": plot % 3, "b": within, "plot": plot}
    found = reml("y ~ factor(a) * factor(b) + (1 | plot)", table).summary()
    tests = found.to_dict()["term_tests"]
    assert_allclose([test["denominator_df"] for test in tests], [6, 18, 18], rtol=1e-3)


@pytest.mark.parametrize("restricted", [False, True])
def test_unbalanced_slopes_match_the_delta_method_on_the_rows(restricted):
    random = np.random.default_rng(1)
    g, x = random.integers(9, size=80), random.normal(size=80)
    y = 2 * random.normal(size=9)[g] + random.normal(size=9)[g] * x + random.normal(size=80)
    model = Regression("y ~ x + (x | g)", estimate="ml", reml=restricted)
    found = model.fit({"y": y, "x": x, "g": g}).summary()
    X, (a, b) = np.column_stack([np.ones(80), x]), found.groups
    best = np.array([a.sd**2, b.correlations[0] * a.sd * b.sd, b.sd**2, found.noise_sd**2])

    def deviance_and_variances(p):
        V = (g[:, None] == g) * (X @ [p[:2], p[1:3]] @ X.T) + p[3] * np.eye(80)
        white = np.linalg.solve(V, X)
        covariance = np.linalg.inv(X.T @ white)
        r = y - X @ covariance @ white.T @ y
        logs = np.linalg.slogdet(V)[1] - restricted * np.linalg.slogdet(covariance)[1]
        return np.array([logs + r @ np.linalg.solve(V, r), *np.diag(covariance)])

    def slopes(function, p):
        return np.array([function(p + h) - function(p - h) for h in 1e-3 * np.eye(4)]) / 2e-3

    hessian = slopes(lambda p: slopes(deviance_and_variances, p)[:, 0], best)
    gradients = slopes(deviance_and_variances, best)[:, 1:] / found.standard_errors**2
    expected = 1 / np.diag(gradients.T @ np.linalg.solve(hessian, gradients))
    assert_allclose(found.coefficient_df, expected, rtol=2e-3)


def test_a_variance_of_zero_leaves_the_residual_degrees_of_freedom():
    y = np.tile([1.0, 3, 2, 6], 5)
    found = reml("y ~ 1 + (1 | g)", {"y": y, "g": np.arange(20) // 4}).summary()
    assert found.coefficient_df[0] == pytest.approx(19, rel=1e-2)


def visits(times=2):
    random = np.random.default_rng(2)
    row = np.arange(60 * times)
    person, t = np.divmod(row, times)
    y = random.normal(size=60)[person] + random.normal(size=len(row))
    columns = {"id": person, "code": 59 - person, "t": t, "row": row, "arm": person % 2, "one": 0}
    return pd.DataFrame(columns | {"y": y})


@pytest.mark.parametrize("settings", [{}, {"estimate": "ml"}, {"prior_scale": "adaptive"}])
@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("t + (t | id)", "id cannot be told from the noise"),
        ("t + (1 | row)", "row cannot be told from the noise"),
        ("factor(id) + (1 | id)", "id cannot be told from the (plain terms|factor)"),
        ("(1 | id) + (1 | code)", "from the other group term"),
        ("arm + (arm | id)", "cannot be told from each other"),
        ("t + (1 | one)", "its one level"),
    ],
)
def test_what_cannot_be_told_apart_is_refused(terms, message, settings):
    with pytest.raises(InputError, match=message):
        Regression(f"y ~ {terms}", **settings).fit(visits())


def test_two_names_for_large_groups_are_refused():
    with pytest.raises(InputError, match="from the other group term"):
        Regression("y ~ (1 | id) + (1 | code)").fit(visits(10))


def test_a_treatment_needs_more_groups_than_arms():
    with pytest.raises(InputError, match="already fit each of its levels"):
        Regression("y ~ arm + (1 | id)").fit(visits(10)[:20])


@pytest.mark.parametrize(
    ("terms", "table", "settings"),
    [
        ("t + (t | id)", visits(3), {}),
        ("t + (t || id)", visits(), {}),
        ("t + (t | id)", visits(), {"noise_sd": 0.5}),
        ("t + (1 | row)", visits(), {"noise_sd": 0.5}),
        ("(1 | id)", visits().drop(index=range(7, 120, 2)), {}),
        ("arm + (1 | id)", visits(10)[:30], {}),
        ("(1 | id) + (1 | t)", visits(10)[:100], {}),
    ],
)
def test_their_nearest_relatives_are_fitted(terms, table, settings):
    assert np.isfinite(Regression(f"y ~ {terms}", **settings).fit(table).summary().upper).all()


def codes_of(model):
    return [warning["code"] for warning in model.summary().to_dict()["warnings"]]


def related(seed, strength):
    """The level's effect goes with its mean of x, but not with z or t."""
    random = np.random.default_rng(seed)
    g = np.arange(200) // 4
    shared, own, other = random.normal(size=(3, 50))[:, g]
    x, z, noise = random.normal(size=(3, 200))
    columns = {"g": g, "x": shared + x / 2, "z": other + z, "t": g % 2}
    return pd.DataFrame(columns | {"y": strength * shared + own / 2 + noise})


@pytest.mark.parametrize("settings", [{}, {"estimate": "ml"}])
@pytest.mark.parametrize("group", ["(1 | g)", "(z | g)", "(z || g)"])
def test_a_term_that_is_related_to_the_group_effects_is_named(group, settings):
    model = Regression(f"y ~ t + z + x + {group}", **settings).fit(related(0, 1.5))
    said = Regression.from_bytes(model.to_bytes()).summary().warnings
    assert sum("the effects of g on y are related to x, whose" in text for text in said) == 1


def test_unrelated_group_effects_seldom_get_that_warning():
    model = Regression("y ~ t + z + x + (1 | g)")
    assert sum("related_groups" in codes_of(model.fit(related(s, 0))) for s in range(60)) <= 2


def test_plain_ml_says_when_the_groups_are_too_few_for_it():
    def warns(levels, **settings):
        model = Regression("y ~ arm + (1 | id)", **settings)
        return "few_groups" in codes_of(model.fit(visits(10)[: 10 * levels]))

    assert warns(4, estimate="ml")
    assert not (warns(20, estimate="ml") or warns(4, estimate="ml", reml=True) or warns(4))
