"""Absorbed effects, clusters and new levels, against least squares with indicators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from suitei import Regression, SuiteiWarning

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")


def ml(formula, **settings):
    return Regression(formula, estimate="ml", **settings)


def with_noise(seed=0, **columns):
    table = pd.DataFrame(columns)
    x, noise = np.random.default_rng(seed).normal(size=(2, len(table)))
    return table.assign(x=x, y=x + noise)


SINGLETONS = with_noise(g=np.r_[np.repeat(np.arange(6), 5), 6 + np.arange(300)])


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
@pytest.mark.parametrize("errors", [{"cluster": "g"}, {"se": "hc1"}])
def test_rows_alone_in_their_level_count_for_nothing(estimate, errors):
    model = Regression("y ~ x | g", estimate=estimate, **errors)
    found, expected = (model.fit(rows).summary() for rows in (SINGLETONS, SINGLETONS[:30]))
    assert found.test_df == expected.test_df == (5 if "cluster" in errors else 23)
    for name in ("standard_errors", "lower", "p_values"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-8)


def test_removing_a_row_that_is_alone_may_leave_another_alone():
    core = np.arange(60)
    # A chain hangs from the first level of a: each of its rows is alone once the next has gone.
    chain_a, chain_b = [0, 20, 20, 21, 21, 22], [10, 10, 11, 11, 12, 12]
    table = with_noise(a=np.r_[core // 6, chain_a], b=np.r_[core % 4, chain_b])
    found, expected = (
        ml("y ~ x | a + b", cluster="a").fit(t).summary() for t in (table, table[:60])
    )
    assert found.test_df == 9
    assert_allclose(found.standard_errors, expected.standard_errors, rtol=1e-7)


@pytest.mark.parametrize("estimate", ["ml", "map"])
def test_a_prediction_s_sd_allows_for_the_absorbed_levels(estimate):
    model = Regression("y ~ x | g", estimate=estimate).fit(SINGLETONS)
    _, sd = model.predict(SINGLETONS[:1], return_std=True)
    assert sd == pytest.approx(model.summary().residual_sd * np.sqrt(23 / 24))


@pytest.mark.parametrize("other", [lambda i: i // 4, lambda i: i // 40 * 3 + i % 3])
def test_redundant_levels_take_no_degrees_of_freedom(other):
    table = with_noise(a=np.arange(400) // 2, r=other(np.arange(400)))
    design = np.column_stack([table.x, pd.get_dummies(table.a), pd.get_dummies(table.r)])
    df = 400 - np.linalg.matrix_rank(design)
    inverse = np.linalg.pinv(design, rcond=1e-10)
    residuals = table.y - design @ (inverse @ table.y)
    found = ml("y ~ x | a + r").fit(table).summary()
    assert found.residual_df == df
    assert_allclose(found.standard_errors**2, residuals @ residuals / df * inverse[0] @ inverse[0])


@pytest.mark.parametrize("size", [1e4, 1e8, 1e10])
@pytest.mark.parametrize("factors", ["a", "a + b"])
def test_large_effects_change_no_coefficient(size, factors):
    table = with_noise(a=np.arange(300) // 10, b=np.arange(300) % 7)
    effects = np.sin(table.a) + (np.cos(table.b) if "b" in factors else 0)
    model = ml(f"y ~ x + level | {factors}")
    table["level"] = 1000 + np.sqrt(table.a)
    expected = model.fit(table).summary()
    found = model.fit(table.assign(y=table.y + size * effects)).summary()
    assert found.dropped_terms == ["level"] and len(found.warnings) == 1
    for name in ("coefficients", "standard_errors"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-15 * size + 1e-9)


def two_way_variance(table):
    x = np.column_stack([np.ones(len(table)), table.x])
    influence = np.linalg.pinv(x)
    scores = pd.Series(influence[1] * (table.y - x @ influence @ table.y))
    sums = [scores.groupby(by).sum() for by in (table.a, table.b, [table.a, table.b])]
    first, second, both = (len(one) / (len(one) - 1) * (one @ one) for one in sums)
    return first + second - both


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_a_negative_variance_under_two_way_clustering_is_mended(estimate):
    tables = (with_noise(seed, a=np.arange(48) % 3, b=np.arange(48) % 4) for seed in range(50))
    table = next(table for table in tables if two_way_variance(table) < 0)
    model = Regression("y ~ x", estimate=estimate, cluster="a,b")
    with pytest.warns(SuiteiWarning, match="negative eigenvalues were set to zero"):
        model.fit(table)
    assert np.isfinite(model.summary().standard_errors).all()
    assert np.linalg.eigvalsh(model.covariance_).min() > -1e-12


def test_a_new_level_is_flagged_and_the_nearest_known_one_named(examples):
    rows = {"price": [300] * 4, "shop": ["Osaka", "osaka", "Sapporro", "Naha"]}
    for formula, flag in {"(1 | shop)": "new_level", "shop": "unseen_category"}.items():
        model = Regression(f"sales ~ price + {formula}").fit(examples / "shops.csv")
        with pytest.warns(SuiteiWarning) as caught:
            found = model.predict_interval(rows)
        assert list(found.flag) == ["", flag, flag, flag]
        assert np.isfinite(found.upper[1:]).all() == (flag == "new_level")
        assert str(caught[0].message).endswith(
            "shop 'osaka' (the nearest known is 'Osaka'), "
            "shop 'Sapporro' (the nearest known is 'Sapporo'), shop 'Naha'"
        )
