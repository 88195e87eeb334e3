"""Answers on the response's own scale: effects, scores, the original scale and the classifier."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from suitei import Classifier, InvalidArgument, Regression, SuiteiWarning

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.normal(size=400), "f": RANDOM.choice(list("abc"), 400)})
TABLE["flag"] = RANDOM.random(400) < 0.4
ETA = 0.8 * TABLE.x + 0.7 * (TABLE.f == "b") - 0.5 * TABLE.flag
TABLE["y"] = RANDOM.binomial(1, special.expit(ETA))
TABLE["amount"] = np.exp(ETA + 0.6 * RANDOM.normal(size=400))


@pytest.mark.parametrize("errors", [{}, {"se": "hc1"}])
def test_effects_follow_the_delta_method(errors):
    model = Regression("y ~ x * flag + f", family="binomial", estimate="ml", **errors).fit(TABLE)

    def average(at, **changed):
        rows = TABLE.assign(**changed)
        X = np.c_[np.ones(400), rows.x, rows.flag, rows.f == "b", rows.f == "c", rows.x * rows.flag]
        return special.expit(X @ at).mean()

    def effects(at):
        return np.array(
            [
                (average(at, x=TABLE.x + 1e-4) - average(at, x=TABLE.x - 1e-4)) / 2e-4,
                average(at, flag=True) - average(at, flag=False),
                average(at, f="b") - average(at, f="a"),
                average(at, f="c") - average(at, f="a"),
            ]
        )

    point = model.summary().coefficients
    slopes = np.array([effects(point + h) - effects(point - h) for h in 1e-4 * np.eye(6)]) / 2e-4
    found = model.effects(TABLE.drop(columns="y"))
    assert found.response == "P(y = 1)"
    assert [one.change for one in found.effects] == ["per unit", "true - false", "b - a", "c - a"]
    assert_allclose([one.estimate for one in found.effects], effects(point), rtol=1e-6)
    wanted = np.sqrt(np.diag(slopes.T @ model.covariance_ @ slopes))
    assert_allclose([one.standard_error for one in found.effects], wanted, rtol=1e-5)
    curve, *_ = model.effects(TABLE, "x", plot=True).to_dict()["curves"]
    assert_allclose(curve["mean"], [average(point, x=x) for x in curve["x"]])


@pytest.mark.parametrize("formula", ["amount ~ x + f", "amount ~ x + (1 | f)", "amount ~ x | f"])
def test_a_straight_line_has_its_coefficient_as_effect(formula):
    model = Regression(formula).fit(TABLE)
    (effect,) = model.effects(TABLE, "x").effects
    summary = model.summary()
    at = summary.terms.index("x")
    wanted = summary.coefficients[at], summary.lower[at], summary.upper[at]
    assert_allclose([effect.estimate, effect.lower, effect.upper], wanted, rtol=1e-6)
    with pytest.raises(InvalidArgument, match="no plain term reads a column 'y'"):
        model.effects(TABLE, "y")


def test_effects_of_steps_and_logs():
    (step,) = Regression("y ~ I(x > 0)").fit(TABLE).effects(TABLE).effects
    assert step.change == "per unit, over one sd"
    assert step.lower > 0
    model = Regression("log(amount) ~ x", estimate="ml").fit(TABLE)
    found = model.effects(TABLE)
    mean = model.predict_interval(TABLE, original_scale=True).mean.mean()
    assert found.response == "amount"
    assert found.effects[0].estimate == pytest.approx(model.coef_[0] * mean, rel=1e-5)


@pytest.mark.parametrize(
    ("left", "back"),
    [
        ("log(amount)", np.exp),
        ("log10(2 * amount + 1)", lambda value: (10**value - 1) / 2),
        ("-log1p(amount)", lambda value: np.expm1(-value)),
        ("sqrt(amount + 9)", lambda value: value**2 - 9),
    ],
)
def test_the_original_scale(left, back):
    model = Regression(f"I({left}) ~ x").fit(TABLE)
    plain = model.predict_interval(TABLE[:3])
    found = model.predict_interval(TABLE[:3], original_scale=True)
    z, weights = np.polynomial.hermite_e.hermegauss(30)
    values = back(plain.mean[:, None] + plain.sd[:, None] * z)
    assert_allclose(found.mean, values @ weights / weights.sum())
    assert_allclose(
        found.sd**2, (values - found.mean[:, None]) ** 2 @ weights / weights.sum(), 1e-6
    )
    assert_allclose(
        [found.lower, found.upper], np.sort(back(np.array([plain.lower, plain.upper])), 0)
    )
    assert ((found.mean_lower < found.mean) & (found.mean < found.mean_upper)).all()


@pytest.mark.parametrize("left", ["abs(amount)", "I(1 / amount)", "log(amount / (y + 1))"])
def test_some_responses_have_no_way_back(left):
    with pytest.raises(InvalidArgument, match="no way back"):
        Regression(f"{left} ~ x").fit(TABLE).predict_interval(TABLE, original_scale=True)


@pytest.mark.parametrize("formula", ["y ~ x + f", "y ~ f"])
def test_binomial_scores_agree_with_scikit_learn(formula):
    model = Regression(formula, family="binomial").fit(TABLE[:200])
    rows = TABLE[200:]
    found, p = model.evaluate(rows), model.predict(rows)
    assert found.auc == pytest.approx(metrics.roc_auc_score(rows.y, p))
    assert found.brier == pytest.approx(metrics.brier_score_loss(rows.y, p))
    assert found.log_score == pytest.approx(-metrics.log_loss(rows.y, p), rel=1e-3)
    bins = rows.f if formula == "y ~ f" else pd.qcut(p, 10, labels=False)
    gaps = (rows.y - p).groupby(bins).sum()
    assert found.calibration_error == pytest.approx(gaps.abs().sum() / 200)
    assert "ROC curve" in found._repr_html_()


def test_gaussian_scores():
    model = Regression("log(amount) ~ x", noise="even").fit(TABLE[:20])
    found, predicted = (
        model.evaluate(TABLE[20:], level=0.8),
        model.predict_interval(TABLE[20:], 0.8),
    )
    y = np.log(TABLE.amount[20:])
    wanted = stats.t.logpdf(y, 18, predicted.mean, predicted.sd * (16 / 18) ** 0.5)
    assert found.log_score == pytest.approx(wanted.mean())
    assert found.rmse == pytest.approx(np.sqrt(np.mean((y - predicted.mean) ** 2)))
    assert found.coverage == pytest.approx(np.mean((predicted.lower <= y) & (y <= predicted.upper)))
    assert np.isnan(found.auc)


@parametrize_with_checks([Classifier()])
def test_the_classifier_keeps_the_contract(estimator, check):
    if "weight_equivalence" in repr(check) and sklearn.__version__.startswith("1.6"):
        pytest.skip("this release gives a classifier of two classes other labels after a shuffle")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check(estimator)


def test_a_sampled_posterior_depends_on_neither_order_nor_weights():
    random = np.random.default_rng(0)
    X, y, counts = random.random((15, 30)), np.arange(15) % 2, random.integers(5, size=15)
    repeated = Classifier().fit(X.repeat(counts, 0), y.repeat(counts))
    weighted = Classifier().fit(X[::-1], y[::-1], counts[::-1])
    assert weighted.summary().to_dict()["sampled"]
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), rtol=1e-8)


def test_the_classifier_with_a_ridge_is_scikit_learns():
    X, y = RANDOM.normal(size=(30, 40)), np.arange(30) % 2 * 5 + 2
    found = Classifier(estimate="map", ridge=2).fit(X, y)
    wanted = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-10).fit(X, y)
    assert list(found.classes_) == [2, 7]
    assert_allclose(found.predict_proba(X), wanted.predict_proba(X), atol=1e-6)
    assert found.score(X, y) == wanted.score(X, y)


def test_the_classifier_keeps_its_classes():
    rows = TABLE.assign(y=np.where(TABLE.y > 0, "spam", "ham"))
    for model in (Classifier("y ~ x + f").fit(rows), Classifier().fit(rows[["x", "f"]], rows.y)):
        loaded = Classifier.from_bytes(model.to_bytes())
        assert list(loaded.classes_) == list(model.classes_) == ["ham", "spam"]
        assert loaded.score(rows) == np.mean(model.predict(rows) == rows.y) > 0.6
    with pytest.warns(SuiteiWarning, match="missing"):
        assert list(model.predict({"x": [np.nan, 3], "f": ["a", "a"]})) == [None, "spam"]
    with pytest.raises(InvalidArgument, match="family is gaussian"):
        Classifier.from_bytes(Regression("amount ~ x").fit(TABLE).to_bytes())


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
def test_large_counts_in_new_levels_are_scored():
    random = np.random.default_rng(0)
    g = np.arange(60) % 20
    table = pd.DataFrame({"y": random.poisson(1e6 * np.exp(random.normal(size=20)[g])), "g": g})
    model = Regression("y ~ 1 + (1 | g)", family="poisson", estimate="ml").fit(table)
    logs = np.log(table.y)
    wanted = stats.norm.logpdf(logs, logs.mean(), logs.std()) - logs
    assert model.evaluate(table.assign(g=g + 20)).log_score == pytest.approx(
        wanted.mean(), abs=0.02
    )
    found = model.predict_interval(table[:1])
    half_width = 1.96 * np.sqrt(found.mean * (1 + 1 / 3))
    assert_allclose((found.upper - found.lower) / 2, half_width, rtol=0.01)


@pytest.mark.parametrize(
    ("term", "moves"), [("k == 2", [1, 0]), ("k != 2", [-1, 0]), ("k > 2.5", [0, 1])]
)
def test_a_comparison_of_a_few_values_has_its_effect(term, moves):
    table = TABLE.assign(k=np.arange(400) % 3 + 1)
    model = Regression(f"amount ~ I({term})", estimate="ml").fit(table)
    found = model.effects(table).effects
    assert [one.change for one in found] == ["2 - 1", "3 - 1"]
    assert_allclose([one.estimate for one in found], model.coef_[0] * np.array(moves), atol=1e-9)


@pytest.mark.parametrize(
    "labels", [(1, 2), (-1, 1), (2.0, 10.0), ("9", "10"), (" b", "a"), ("", "a"), ("-", "+")]
)
def test_the_classifier_never_swaps_its_classes(labels):
    X, y = TABLE[["x"]], np.array(labels)[TABLE.y]
    model = Classifier().fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == y) > 0.6
    assert model.coef_.shape == (1,)
    if not isinstance(labels[0], str):
        loaded = Classifier.from_bytes(model.to_bytes())
        assert (loaded.predict(X) == model.predict(X)).all()
        assert loaded.score(X, y) == model.score(X, y)


def test_the_classifier_follows_a_comparison_on_the_left():
    X, y = TABLE[["x"]], np.where(TABLE.y > 0, "lost", "won")
    model = Classifier('I(y == "lost") ~ x').fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X) == TABLE.y) > 0.6
