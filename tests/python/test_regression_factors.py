"""The adaptive prior on factors that are related to other terms, or whose levels stand out."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import suitei

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")

Regression = functools.partial(suitei.Regression, prior_scale="adaptive")


def related(seed, levels=50):
    """The levels raise y, x and the chance of treatment. The slope is 1; treatment does nothing."""
    random = np.random.default_rng(seed)
    g = np.repeat(np.arange(levels), 4)
    effects = random.normal(size=levels)[g]
    x = effects + random.normal(0, 0.5, len(g))
    treated = np.where(random.random(len(g)) < special.expit(2 * effects), "yes", "no")
    y = x + effects + random.normal(size=len(g))
    return pd.DataFrame({"g": [f"g{i:02}" for i in g], "x": x, "treated": treated, "y": y})


def one_apart(seed):
    table = related(seed)
    return table.assign(y=3 * (table.g == "g01") + np.random.default_rng(seed).normal(size=200))


def untreated(seed):
    table = related(seed)
    return table.assign(y=table.y - table.x)


def two_factors(seed):
    """A second factor makes nearly all of x's spread, and so hides its relation to the first."""
    table = related(seed)
    h = np.random.default_rng(seed).integers(15, size=200)
    return table.assign(
        h=[f"h{i}" for i in h], x=table.x + 20 * h, y=table.y + 20 * h + 30 * np.sin(h)
    )


@pytest.mark.parametrize(
    ("make", "formula", "term", "truth"),
    [
        (related, "y ~ x + g", "x", 1),
        (two_factors, "y ~ x + g + h", "x", 1),
        (untreated, "y ~ treated + g", "treated[yes]", 0),
        (one_apart, "y ~ g", "g[g01]", 3),
    ],
)
def test_intervals_hold_the_truth(make, formula, term, truth):
    held = []
    for seed in range(60):
        found = Regression(formula).fit(make(seed)).summary()
        index = list(found.terms).index(term)
        held.append(found.lower[index] < truth < found.upper[index])
    assert np.mean(held) >= 0.85


def test_a_related_slope_matches_integration_over_three_scales():
    t = related(0, levels=10)
    G, y, ones = pd.get_dummies(t.g).to_numpy(float), t.y.to_numpy(), np.ones(40)
    x, means = (((v - v.mean()) / v.std()) for v in (t.x.to_numpy(), G @ G.T @ t.x.to_numpy()))
    scales = np.exp(np.mgrid[-6:5:0.6, -6:4:0.6, -6:5:0.6].reshape(3, -1).T)
    parts = [np.outer(x, x), G @ G.T, np.outer(means, means)]
    V = np.eye(40) + np.tensordot(scales**2, parts, 1)
    inverse = np.linalg.inv(V)
    weight = inverse @ ones @ ones
    residuals = y - (inverse @ ones @ y / weight)[:, None]
    white = np.einsum("nij,nj->ni", inverse, residuals)
    logs = np.log(0.6 * 2 * scales / np.pi / (1 + scales**2)).sum(axis=1)
    logs += special.gammaln(39 / 2) - 39 / 2 * np.log(np.pi * np.sum(white * residuals, axis=1))
    logs -= (np.linalg.slogdet(V)[1] + np.log(weight)) / 2
    slope = special.softmax(logs) @ (scales[:, 0] ** 2 * (white @ x)) / t.x.std(ddof=0)
    found = Regression("y ~ x + g").fit(t).summary()
    assert found.log_evidence == pytest.approx(special.logsumexp(logs), abs=0.1)
    assert found.coefficients[1] == pytest.approx(slope, abs=0.1 * found.standard_errors[1])


@pytest.mark.parametrize("make", [related, one_apart])
def test_coefficients_files_and_other_names_give_the_same_predictions(make):
    t = make(0)
    model = Regression("y ~ x + treated + g").fit(t)
    X = np.column_stack([np.ones(200), t.x, t.treated == "yes", pd.get_dummies(t.g).iloc[:, 1:]])
    found = model.predict_interval(t)
    assert_allclose(X @ model.summary().coefficients, found.mean, atol=1e-9)
    assert_allclose(np.sqrt(np.sum(X @ model.covariance_ * X, axis=1)), found.mean_sd)
    assert_allclose(
        suitei.Regression.from_bytes(model.to_bytes()).predict_interval(t).upper, found.upper
    )
    other = t.assign(x=5e3 - 9 * t.x).replace({"g00": "last", "no": "zero"})
    assert_allclose(Regression(model.formula).fit(other).predict(other), found.mean, atol=1e-4)


@pytest.mark.parametrize("terms", ["g + year", "treated * year", "treated:g + poly(year, 2)"])
def test_levels_that_stand_for_the_intercept_change_no_prediction(terms):
    t = related(0, levels=8).assign(year=lambda t: 2000 + t.x, y=lambda t: 500 + t.y)
    usual, without = (Regression(f"y ~ {start}{terms}").fit(t) for start in ("", "0 + "))
    assert_allclose(without.predict_interval(t).upper, usual.predict_interval(t).upper, atol=1e-4)


def test_without_an_intercept_a_coefficient_is_its_levels_height():
    t = related(0, levels=8).assign(year=lambda t: 2000 + t.x)
    model = Regression("y ~ 0 + g + year").fit(t)
    X = np.column_stack([pd.get_dummies(t.g), t.year])
    found = model.predict_interval(t)
    assert_allclose(X @ model.summary().coefficients, found.mean, atol=1e-8)
    assert_allclose(np.sqrt(np.sum(X @ model.covariance_ * X, axis=1)), found.mean_sd, rtol=1e-5)
