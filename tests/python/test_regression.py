import html
import json
import os
import pickle
import signal
import threading
import xml.dom.minidom
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import suitei
from suitei import InvalidArgument, Regression


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.uniform(-3, 3, 80), "site": random.choice(list("abc"), 80)})
    return table.assign(y=1 + table.x**2 + (table.site == "b") + random.normal(0, 0.3, 80))


@pytest.fixture
def arrays():
    random = np.random.default_rng(1)
    X = random.normal(size=(60, 4))
    return X, X @ [1, -2, 0, 3] + 5 + random.normal(size=60)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimate", ["bayes", "map", "ml"])
def test_scikit_learn_accepts_it(estimate):
    check_estimator(Regression(estimate=estimate))


def test_it_needs_only_numpy(run_python):
    run_python(
        "import sys, suitei; suitei.Regression().fit([[1], [2], [3], [4]], [1, 3, 2, 5]).summary();"
        "assert not {'sklearn', 'scipy', 'pandas', 'polars', 'dask'} & set(sys.modules)"
    )


def test_a_normal_prior_gives_the_textbook_posterior(arrays, tmp_path):
    X, y = arrays
    design = np.c_[np.ones(len(X)), X]
    precision, mean = np.eye(5) * 2 + 0.5, np.arange(5.0)
    covariance = np.linalg.inv(precision + design.T @ design / 4)
    weights = covariance @ (precision @ mean + design.T @ y / 4)
    (tmp_path / "prior.json").write_text(json.dumps({"weight_mean": list(mean), "noise_sd": 9}))
    for prior in ({"weight_mean": mean}, tmp_path / "prior.json"):
        model = Regression(weight_precision=precision, noise_sd=2, prior=prior).fit(X, y)
        assert_allclose([model.intercept_, *model.coef_], weights)
        assert_allclose(model.covariance_, covariance)
        sd = np.sqrt(4 + np.einsum("ij,jk,ik->i", design, covariance, design))
        assert_allclose(model.predict(X, return_std=True), (design @ weights, sd))


def test_searches_and_pipelines(arrays, frame):
    X, y = arrays
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), step), {name: [0.1, 10, 100]}).fit(X, y)
        for step, name in [
            (Regression(estimate="map"), "regression__ridge"),
            (Ridge(), "ridge__alpha"),
        ]
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))
    formulas = {"formula": ["y ~ x", "y ~ poly(x, 2) + site"]}
    assert GridSearchCV(Regression(), formulas).fit(frame).best_index_ == 1
    assert_allclose(
        cross_val_score(Regression("y ~ x"), frame, frame.y),
        cross_val_score(Regression("y ~ x"), frame),
    )


def test_score_is_on_the_scale_of_the_left_side(frame):
    model = Regression("log(y) ~ x").fit(frame)
    expected = r2_score(np.log(frame.y), model.predict(frame), sample_weight=frame.x**2)
    assert model.score(frame, sample_weight=frame.x**2) == pytest.approx(expected)
    assert model.score(frame[["x"]], frame.y, frame.x**2) == pytest.approx(expected)


def test_single_rows_bring_new_categories(frame):
    model = Regression("y ~ x * site")
    for _, row in frame.sort_values("site", ascending=False).groupby(level=0, sort=False):
        model.partial_fit(row)
    whole = clone(model).fit(frame)
    assert model.terms_ == whole.terms_
    assert_allclose(model.coef_, whole.coef_, rtol=1e-12)


@pytest.mark.parametrize("weighted", [0, 1])
def test_only_some_batches_have_weights(arrays, weighted):
    X, y = arrays
    weights = np.ones((2, 30))
    weights[weighted] = 3
    model = Regression()
    for half, rows in enumerate(np.arange(60).reshape(2, 30)):
        model.partial_fit(X[rows], y[rows], weights[half] if half == weighted else None)
    assert_allclose(model.covariance_, Regression().fit(X, y, weights.ravel()).covariance_)


def test_a_failure_leaves_the_model_as_it_was(arrays):
    X, y = arrays
    model = Regression().fit(X, y)
    before = model.to_bytes()
    for method in (model.fit, model.partial_fit):
        with pytest.raises(suitei.InputError, match="row 0"):
            method(X, np.r_[np.inf, y[1:]])
    with pytest.raises(InvalidArgument, match="prior"):
        model.merge(Regression(ridge=1).fit(X, y))
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimate": "best"}, "estimate"),
        ({"ridge": -1}, "ridge"),
        ({"ridge": np.nan}, "finite"),
        ({"prior": {"alpha": 1}}, "alpha"),
        ({"prior": 3}, "prior"),
        ({"weight_precision": [1, 2]}, "weight_precision"),
        ({"threads": 1.5}, "threads"),
        ({"formula": 1}, "formula"),
    ],
)
def test_bad_parameters_are_named(arrays, params, message):
    with pytest.raises(InvalidArgument, match=message):
        Regression(**params).fit(*arrays)


def test_the_command_line_shares_its_files_and_figures(cli, frame, tmp_path):
    formula = "y ~ poly(x, 2) + site"
    frame.to_csv(tmp_path / "data.csv", index=False)
    reported = cli.json("regress", "fit", "data.csv", formula, "-o", "theirs.suitei")
    ours = Regression(formula).fit(tmp_path / "data.csv")
    assert ours.summary().to_dict().items() <= reported.items()
    assert_allclose(Regression.load(tmp_path / "theirs.suitei").predict(frame), ours.predict(frame))

    ours.save(tmp_path / "ours.suitei")
    ours.predict_csv(tmp_path / "data.csv", tmp_path / "out.csv")
    assert (
        cli("regress", "predict", "ours.suitei", "data.csv").stdout
        == (tmp_path / "out.csv").read_text()
    )
    assert_allclose(pd.read_csv(tmp_path / "out.csv").upper, ours.predict_interval(frame).upper)


@pytest.mark.parametrize("formula", [None, "y ~ x3 + x1 + x0 + x2"])
def test_files_and_pickles_keep_the_model_and_its_parameters(arrays, formula):
    X, y = arrays
    model = Regression(formula, weight_precision=2, prior={"noise_shape": 1, "noise_rate": 3})
    model.fit(X[:30], y[:30])
    for copy in (pickle.loads(pickle.dumps(model)), Regression.from_bytes(model.to_bytes())):
        assert_array_equal(copy.predict(X, True), model.predict(X, True))
        assert not hasattr(copy, "feature_names_in_")
        copy = pickle.loads(pickle.dumps(copy.partial_fit(X[30:], y[30:])))
        assert_allclose(copy.coef_, clone(model).fit(X, y).coef_)
        assert_allclose(copy.coef_, clone(copy).fit(X, y).coef_)


def test_draws_follow_the_posterior(arrays):
    X, y = arrays
    model = Regression().fit(X, y)
    draws = model.draw(20_000, seed=1)
    assert_allclose(draws.coefficients.mean(axis=0), model.summary().coefficients, atol=0.01)
    assert_allclose(np.cov(draws.coefficients.T), model.covariance_, atol=0.002)
    assert_array_equal(model.draw(3, seed=1).noise_sd, model.draw(3, seed=1).noise_sd)
    assert Regression().fit(X, np.c_[y, -y]).draw(7).coefficients.shape == (7, 2, 5)


def test_compare_finds_the_degree(frame):
    comparison = suitei.regression.compare(["y ~ poly(x, 1:4) + site", "y ~ 1"], frame)
    assert len(comparison.candidates) == 5
    assert comparison.best.formula == "y ~ poly(x, 2) + site"
    alone = clone(comparison.best).fit(frame)
    assert comparison.candidates[0].log_evidence == pytest.approx(alone.summary().log_evidence)
    assert_allclose(comparison.best.predict(frame), alone.predict(frame))
    assert "poly(x, 4)" in str(comparison)
    from_arrays = suitei.regression.compare("y ~ poly(x, 1:4)", frame.x.to_numpy(), frame.y)
    assert from_arrays.best.predict([1.0, 2.0]).shape == (2,)


def test_notebooks_show_names_as_text(frame):
    frame = frame.rename(columns={"x": "<b>幅"})
    models = [Regression("y ~ `<b>幅`", estimate=name).fit(frame) for name in ("ml", "bayes")]
    assert "<b>" not in (page := models[0].summary()._repr_html_())
    assert "<b>幅" in html.unescape(page)
    assert "<b>幅" in repr(models[0].summary())
    for picture in (models[1].plot(frame), suitei.regression.plot(models, frame)):
        assert not xml.dom.minidom.parseString(picture._repr_svg_()).getElementsByTagName("b")


def test_threads_share_one_model(arrays):
    X, y = arrays
    model = Regression().partial_fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: model.predict_interval(X).upper, range(32)))
    assert_array_equal(found, [Regression().fit(X, y).predict_interval(X).upper] * 32)


def test_ctrl_c_stops_a_fit_that_would_not_end():
    rows = 2**40
    X, y = np.broadcast_to([1.0, 2.0], (rows, 2)), np.broadcast_to(1.0, rows)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        Regression().fit(X, y)
