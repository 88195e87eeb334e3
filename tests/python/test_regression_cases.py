"""Faults that users of other regression tools have reported, each on a tiny table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from suitei import InputError, Regression, SuiteiWarning

x = np.arange(1.0, 6.0)
X = x[:, np.newaxis]
y = np.array([1.1, 1.9, 3.2, 3.9, 5.1])


def ml(formula=None, **params):
    return Regression(formula, estimate="ml", **params)


def assert_same_predictions(left, right, points=((0.0,), (6.0,))):
    assert_allclose(left.predict(points, True), right.predict(points, True), rtol=1e-9)


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_batches_equal_one_fit_in_any_order(estimate):
    def new():
        return Regression(estimate=estimate)

    whole = new().fit(X, y)
    head, tail = (X[:2], y[:2]), (X[2:], y[2:])
    assert_same_predictions(new().partial_fit(*head).partial_fit(*tail), whole)
    assert_same_predictions(new().fit(*tail).partial_fit(*head), whole)
    assert_same_predictions(new().partial_fit(*head).merge(new().fit(*tail)), whole)
    if estimate == "ml":
        assert_allclose([whole.intercept_, *whole.coef_], [0.04, 1])


def test_uncertainty_follows_the_data_not_the_origin():
    assert_allclose(
        Regression().fit(X + 1000, y).predict([[1003]], True),
        Regression().fit(X, y).predict([[3]], True),
    )
    flat = Regression(ridge=0).fit(X + 1000, y).predict_interval([[1003]])
    t_quantile = 3.182446305
    assert_allclose((flat.upper - flat.mean) / t_quantile, 0.169706, atol=1e-6)


def test_an_unseen_weight_keeps_its_prior_variance():
    model = Regression(fit_intercept=False, weight_precision=4, noise_sd=1)
    model.fit([[1, 0, 0], [0, 1, 0]], [1, 2])
    assert_allclose(model.covariance_, np.diag([1 / 5, 1 / 5, 1 / 4]), atol=1e-15)


@pytest.mark.parametrize("factor", [10, 0.2])
def test_a_common_factor_cancels_in_precision_weights_only(factor):
    plain = Regression().fit(X, y).predict([[6]], True)
    precise = Regression().fit(X, y, precision_weight=np.full(5, factor))
    assert_allclose(precise.predict([[6]], True, precision_weight=[factor]), plain)
    counted = Regression().fit(X, y, sample_weight=np.full(5, 10))
    assert counted.predict([[6]], True)[1] < plain[1]


@pytest.mark.parametrize("params", [{}, {"estimate": "ml"}, {"prior_scale": "ard"}])
def test_frequency_weights_repeat_rows(params):
    repeated = [0, 0, 1, 3, 4]
    assert_same_predictions(
        Regression(**params).fit(X, y, [2, 1, 0, 1, 1]),
        Regression(**params).fit(X[repeated], y[repeated]),
    )
    with pytest.raises(InputError, match=r"row 2.*sample_weight"):
        Regression(**params).fit(X, y, [2, 1, -1, 1, 1])


@pytest.mark.parametrize("scale", ["integrate", "evidence", "ard"])
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1, 1e6), (1000, 1), (1, 1e4), (1, 1e-3)])
def test_units_do_not_change_the_answer(scale, x_unit, y_unit):
    plain = Regression(prior_scale=scale).fit(X, y)
    scaled = Regression(prior_scale=scale).fit(X * x_unit, y * y_unit)
    assert_allclose(scaled.coef_ * x_unit / y_unit, 1, atol=0.03)
    assert_allclose(
        np.divide(scaled.predict([[6 * x_unit]], True), y_unit),
        plain.predict([[6]], True),
        rtol=1e-6,
    )


def test_a_constant_response_is_an_exact_fit():
    with pytest.warns(SuiteiWarning, match="exactly"):
        model = Regression().fit(X, np.full(5, 7))
    mean, sd = model.predict([[6]], True)
    assert_allclose(mean, 7)
    assert np.isfinite(sd).all()


def test_ard_predicts_after_pruning_everything():
    model = Regression(prior_scale="ard").fit(X, [1, -1, 0, -1, 1])
    assert model.summary().pruned_terms == ["x0"]
    assert model.covariance_.shape == (2, 2)
    assert np.isfinite(model.predict([[6]], True)).all()


def test_the_evidence_is_a_normalised_density():
    model = Regression(fit_intercept=False, weight_precision=1, noise_sd=1).fit(X, y)
    assert model.summary().log_evidence == pytest.approx(-7.145939940, abs=1e-9)


def test_the_reported_precisions_give_the_reported_coefficients():
    model = Regression(prior_scale="evidence").fit(X, y)
    # The posterior mean is shrunk by s^2 / (s^2 + 1/n), for the ratio s of signal to noise.
    signal = 5 * model.summary().prior_scale ** 2
    assert_allclose(model.coef_, signal / (signal + 1))


def test_several_responses_equal_their_separate_fits():
    both = Regression().fit(X, np.c_[y, y**2])
    for column, response in enumerate([y, y**2]):
        alone = Regression().fit(X, response)
        assert_allclose(both.coef_[column], alone.coef_)
        assert_allclose(np.array(both.predict(X, True))[..., column], alone.predict(X, True))


def test_rank_does_not_depend_on_units():
    wide = np.c_[1e7 * x, [0, 1, 0, 1, 1]]
    with pytest.warns(SuiteiWarning, match="exactly"):
        assert_allclose(ml().fit(wide, x + 5 * wide[:, 1]).coef_, [1e-7, 5])


def test_standard_errors_and_tests():
    summary = ml().fit(X, y).summary()
    assert_allclose(summary.standard_errors, [0.162481, 0.048990], atol=1e-6)
    assert summary.p_values[1] == pytest.approx(0.000257, abs=1e-6)


def test_both_kinds_of_interval_have_names():
    found = ml().fit(X, y).predict_interval([[6]])
    assert_allclose([found.mean_lower, found.mean_upper], [[5.522914], [6.557086]], atol=1e-6)
    assert_allclose([found.lower, found.upper], [[5.325543], [6.754457]], atol=1e-6)


def test_a_new_row_has_its_own_precision():
    model = ml().fit(X, y, precision_weight=1 / x)
    found = model.predict_interval([[6]], precision_weight=[1 / 6])
    assert_allclose([found.lower, found.upper], [[5.053337], [6.960717]], atol=1e-6)
    with pytest.warns(SuiteiWarning, match="precision_weight"):
        model.predict_interval([[6]])


def test_a_redundant_dummy_is_named_and_not_tested():
    dummies = pd.DataFrame({"a": [1, 1, 0, 0], "b": [0, 0, 1, 1]})
    with pytest.warns(SuiteiWarning, match=r"\bb\b"):
        summary = ml().fit(dummies, [1, 2, 4, 5]).summary()
    assert summary.dropped_terms == ["b"]
    assert np.isnan(summary.p_values[2])
    assert summary.coefficients[1] == pytest.approx(-3)


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
def test_only_what_cannot_be_estimated_is_flagged():
    found = ml().fit(np.c_[x, 2 * x], y).predict_interval([[6, 12], [6, 0]])
    assert found.mean[0] == pytest.approx(6.04)
    assert list(found.flag) == ["", "not_estimable"]


def test_a_timestamp_keeps_its_slope():
    assert_allclose(ml().fit(X + 1.7e9, y).coef_, 1)
    frame = pd.DataFrame({"when": pd.to_datetime(x + 1.7e9, unit="s"), "y": y})
    assert_allclose(ml("y ~ when").fit(frame).coef_, 1)


def test_a_cubic_in_raw_powers():
    points = np.arange(1000.0, 1006.0)
    with pytest.warns(SuiteiWarning, match="exactly"):
        model = ml("y ~ poly(x, 3)").fit(points, (points - 1002) ** 3)
    assert_allclose([model.intercept_, *model.coef_], [-1006012008, 3012012, -3006, 1], rtol=1e-11)


def test_a_constant_column_is_reported_and_keeps_its_place():
    with pytest.warns(SuiteiWarning, match="constant: x1"):
        model = ml().fit(np.c_[x, np.full(5, 2)], y)
    assert model.terms_ == ["(Intercept)", "x0", "x1"]
    assert_allclose(model.predict([[6, 2]]), 6.04)


def test_both_kinds_of_r_squared_are_labelled():
    model = ml(fit_intercept=False).fit(X, y + 10)
    summary = model.summary()
    assert summary.r_squared_uncentred == pytest.approx(0.893395, abs=1e-6)
    assert summary.r_squared_centred == pytest.approx(-8.105423, abs=1e-6)
    assert model.score(X, y + 10) == pytest.approx(-8.105423, abs=1e-6)


def test_ridge_spares_the_intercept():
    model = Regression(estimate="map", ridge=1).fit(X, y + 100)
    assert_allclose([model.intercept_, *model.coef_], [100.312727, 10 / 11], atol=1e-6)


def test_missing_values_keep_their_place_or_are_counted():
    with pytest.warns(SuiteiWarning, match="missing"):
        assert_allclose(ml().fit(X, y).predict([[1], [np.nan], [3]]), [1.04, np.nan, 3.04])
    with pytest.warns(SuiteiWarning, match="dropped 1 of 5"):
        summary = ml().fit(X, [1.1, 1.9, np.nan, 3.9, 5.1]).summary()
    assert (summary.rows, summary.dropped_rows) == (4, 1)
