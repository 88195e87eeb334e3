"""Fitting, saving, and the habits of a scikit-learn estimator."""

import pickle
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

import suitei
from suitei import CRF, ConvergenceWarning, InvalidArgument, metrics

pytestmark = pytest.mark.filterwarnings("error::suitei.SuiteiWarning")


def test_the_objective_is_the_stated_one(entities, examples):
    crf = CRF(examples / "window.template", c1=0.05, c2=0.2).fit(*entities)
    loss = -sum(crf.analyze(x).log_probability(y) for x, y in zip(*entities, strict=True))
    penalty = 0.05 * np.abs(crf.weights_).sum() + 0.2 * np.square(crf.weights_).sum()
    assert crf.objective_ == pytest.approx(loss + penalty)
    assert (crf.stop_reason_, len(crf.history_)) == ("converged", crf.n_iter_)


def test_models_are_shared_with_the_command_line(cli, examples, tmp_path, entities, entities_test):
    template, train = examples / "window.template", examples / "entities.train.txt"
    crf = CRF(template).fit(*entities)
    trained = cli.json("crf", "train", train, "--template", template, "-o", "theirs.suitei")
    assert crf.objective_ == pytest.approx(trained["objective"], rel=1e-9)
    assert CRF.load(tmp_path / "theirs.suitei").features_ == crf.features_
    crf.save(tmp_path / "mödel.suitei")
    scores = cli.json("crf", "eval", "mödel.suitei", examples / "entities.test.txt")
    assert scores["log_loss"] == pytest.approx(crf.evaluate(*entities_test).log_loss)


@pytest.mark.parametrize("algorithm", ["sgd", "perceptron", "passive_aggressive", "arow"])
def test_online_algorithms_learn_and_are_seeded(entities, algorithm):
    first, again, other = (CRF(algorithm=algorithm, seed=s).fit(*entities) for s in (0, 0, 1))
    assert first.score(*entities) > 0.95
    assert first.features_ == again.features_ != other.features_


def test_transitions_may_depend_on_the_input():
    X = [["x", "same"], ["y", "same"], ["x", "swap"], ["y", "swap"]]
    y = [["A", "A"], ["B", "B"], ["A", "B"], ["B", "A"]]
    assert CRF("U0:%x[0,0]\nB1:%x[0,0]", c2=0.01).fit(X, y).predict(X) == y


def test_partial_labels_are_summed_over():
    X = [[{"a": 1}, {"b": 1}, {"c": 1}], [{"b": 1}, {"c": 1}]]
    crf = CRF().fit(X, [["B", None, "O"], ["I", {"O", "B"}]])
    first = sum(crf.analyze(X[0]).probability(["B", middle, "O"]) for middle in "BIO")
    second = sum(crf.analyze(X[1]).probability(["I", last]) for last in "BO")
    assert crf.classes_ == ["B", "O", "I"]
    assert crf.objective_ == pytest.approx(-np.log(first * second) + (crf.weights_**2).sum())


def test_warm_start(entities, examples, tmp_path):
    X, y = entities
    cold = CRF(examples / "window.template").fit(X, y)
    CRF(examples / "window.template").fit(X[:-3], y[:-3]).save(tmp_path / "old")
    warm = CRF.load(tmp_path / "old", warm_start=True).fit(X, y)
    assert warm.objective_ == pytest.approx(cold.objective_, rel=1e-4)
    assert warm.n_iter_ < cold.n_iter_
    warm.fit([["Mickey"]], [["B-MOUSE"]])
    assert set(warm.classes_) == {*cold.classes_, "B-MOUSE"}


@pytest.mark.parametrize(
    ("model", "data", "right"),
    [
        ("models-crfpp/grobid-date.crf", "model-inputs/grobid-date.txt.gz", 2502),
        ("models-wapiti/grobid-date.wapiti.gz", "model-inputs/grobid-date.txt.gz", 2505),
    ],
)
def test_other_toolkits_models_tag_and_go_on_training(shared_data, model, data, right):
    crf = CRF.load(shared_data / model, warm_start=True)
    X, y = suitei.read_columns(shared_data / data)
    assert crf.evaluate(X, y).correct_tokens == right
    assert crf.fit(X[:20], y[:20], callback=lambda step: False).score(X, y) > 0.95


def test_a_loaded_model_keeps_its_parameters(examples, entities):
    crf = CRF(examples / "window.template", c2=0.25).fit(*entities)
    assert clone(CRF.from_bytes(crf.to_bytes())).fit(*entities).to_bytes() == crf.to_bytes()


def test_dev_history_and_patience(entities, entities_test):
    X_dev, y_dev = entities_test
    crf = CRF(c2=1e-6, patience=3).fit(*entities, X_dev=X_dev, y_dev=y_dev)
    best = min(step.dev.log_loss for step in crf.history_)
    assert crf.stop_reason_ == "dev_score"
    assert crf.evaluate(X_dev, y_dev).log_loss == pytest.approx(best, rel=1e-5)


def test_tuning_sets_the_best_penalties(entities, entities_test):
    X_dev, y_dev = entities_test
    grid = [10, 0.1, 0.001]
    losses = [CRF(c2=c2).fit(*entities).evaluate(X_dev, y_dev).log_loss for c2 in grid]
    crf = CRF().tune(*entities, X_dev=X_dev, y_dev=y_dev, c1=0, c2=grid)
    assert (crf.c1, crf.c2) == (0, grid[np.argmin(losses)])
    assert sorted(trial.log_loss for trial in crf.trials_) == pytest.approx(
        sorted(losses), rel=0.05
    )
    refit = clone(crf).fit(entities.X + X_dev, entities.y + y_dev)
    assert crf.objective_ == pytest.approx(refit.objective_, rel=1e-3)


def test_tuning_by_cross_validation(entities):
    crf = CRF().tune(*entities, metric="entity_f1", folds=2)
    chosen = next(trial for trial in crf.trials_ if trial[:2] == (crf.c1, crf.c2))
    # Scores within the noise tie, and log loss decides; so no trial is better on both.
    rivals = [trial for trial in crf.trials_ if trial.entity_f1 > chosen.entity_f1]
    assert all(rival.log_loss > chosen.log_loss for rival in rivals)
    assert all(rival.entity_f1 < chosen.entity_f1 + 0.03 for rival in rivals)


def test_bayes_matches_numerical_integration():
    # The weights' difference d has the prior N(0, 1) and is all that the likelihood sees.
    y = [["A"]] * 6 + [["B"]] * 2
    crf = CRF(estimate="bayes", draws=1000, sampler_steps=10_000).fit([[{"a": 1}]] * 8, y)
    d = np.linspace(-8, 8, 4001)
    p = 1 / (1 + np.exp(-d))
    posterior = p**6 * (1 - p) ** 2 * np.exp(-(d**2) / 2)
    predictive = crf.predict_proba([[{"a": 1}]])[0][0, 0]
    assert predictive == pytest.approx(np.average(p, weights=posterior), abs=0.02)
    draws = crf.weight_draws_
    assert np.mean(draws[0] - draws[1]) == pytest.approx(np.average(d, weights=posterior), abs=0.1)
    low, high = crf.weight_intervals(0.5).T
    assert np.mean((low[:, None] <= draws) & (draws <= high[:, None])) == pytest.approx(
        0.5, abs=0.03
    )
    assert crf.analyze([{"a": 1}]).uncertainty[0].reducible > 0
    assert crf.sampler_.r_hat < 1.1
    assert "97.5%" in str(crf.summary())


def test_a_callback_can_stop_or_abort(entities, capsys):
    crf = CRF(verbose=True).fit(*entities, callback=lambda step: np.less(step.iteration, 3))
    assert (crf.n_iter_, crf.stop_reason_) == (3, "cancelled")
    assert capsys.readouterr().err.count("objective") == 3
    before = crf.to_bytes()
    with pytest.raises(ZeroDivisionError):
        crf.fit(*entities, callback=lambda step: 1 / 0)
    assert crf.to_bytes() == before


def test_failing_to_converge_is_a_warning(entities):
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        CRF(max_iterations=2).fit(*entities)
    assert caught[0].filename == __file__
    with pytest.warns(ConvergenceWarning, match="separable"):
        CRF(estimate="ml").fit([["a"], ["b"]], [["A"], ["B"]])


def test_features_that_cannot_fit_are_refused_by_template_line(run_python):
    code = """
        import resource, suitei
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        X, y = [[f"w{k}" for k in range(20_000)]], [[str(k % 300) for k in range(20_000)]]
        try:
            suitei.CRF("U0:%x[0,0]\\nB1:%x[0,0]", features="all").fit(X, y)
        except MemoryError as error:
            print(error)
    """
    assert "B1:%x[0,0]" in run_python(code)


def test_huge_values_are_learnt():
    X = [[{"t": 1.7e9, "w": "a"}], [{"t": 1.6e9, "w": "b"}]]
    assert CRF().fit(X, [["A"], ["B"]]).predict(X) == [["A"], ["B"]]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"c2": -1}, "c2"),
        ({"c1": "much"}, "c1 cannot be 'much'"),
        ({"estimate": "guess"}, "estimate"),
        ({"algorithm_options": {"pa": 1}}, "unknown option 'pa'"),
        ({"threads": 1.5}, "threads"),
        ({"template": 3}, "template"),
        ({"warm_start": "old.suitei"}, "CRF.load"),
        ({"scheme": "iob9"}, "scheme"),
        ({"decoder": 3}, "decoder"),
    ],
)
def test_bad_parameters_fail_before_training(entities, params, message):
    with pytest.raises(InvalidArgument, match=message):
        CRF(**params).fit(*entities, callback=lambda step: pytest.fail("trained"))


def test_edited_weights_make_a_new_model(entity_crf):
    is_transition = np.array([feature.attribute is None for feature in entity_crf.features_])
    edited = entity_crf.with_weights(entity_crf.weights_ * np.where(is_transition, 2, 1))
    saved = CRF.from_bytes(edited.to_bytes())
    assert saved.state_features_ == entity_crf.state_features_
    doubled = {pair: 2 * weight for pair, weight in entity_crf.transition_features_.items()}
    assert saved.transition_features_ == doubled


def test_pickles_and_files(entity_crf, entities, tmp_path):
    expected = entity_crf.predict_marginals(entities.X)
    copied = pickle.loads(pickle.dumps(entity_crf))
    assert copied.predict_marginals(entities.X) == expected
    assert copied.history_ == entity_crf.history_
    with pytest.raises(FileNotFoundError):
        entity_crf.save(tmp_path / "absent" / "model")
    with pytest.raises(InvalidArgument, match="format"):
        entity_crf.save(tmp_path / "model", format="onnx")


@pytest.mark.parametrize("format", ["suitei", "crfsuite"])
def test_a_cut_model_is_refused(format):
    data = CRF().fit([[{"a": 1}, {"b": 1}]], [["A", "B"]]).to_bytes(format=format)
    assert CRF.from_bytes(data).predict([[{"a": 1}, {"b": 1}]]) == [["A", "B"]]
    for size in range(len(data)):
        with pytest.raises(suitei.InputError):
            CRF.from_bytes(data[:size])


def test_the_estimator_contract(entities):
    crf = CRF(c1=0.1, forbidden_transitions=[("O", "I-PER")])
    assert repr(clone(crf)) == "CRF(c1=0.1, forbidden_transitions=[('O', 'I-PER')])"
    assert not hasattr(crf, "classes_")
    for ask in (lambda: check_is_fitted(crf), lambda: crf.predict([["a"]])):
        with pytest.raises(NotFittedError) as caught:
            ask()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), suitei.NotFittedError)
    with pytest.raises(ValueError, match="Invalid parameter 'c3'"):
        crf.set_params(c3=1)
    check_is_fitted(crf.fit(*entities))


@pytest.mark.parametrize("scoring", [None, make_scorer(metrics.entity_f1_score)])
def test_grid_search_over_a_pipeline(entities, scoring):
    to_dicts = FunctionTransformer(lambda X: [[{"w": w, "up": w.istitle()} for w in x] for x in X])
    grid = {"crf__c2": np.array([1e4, 0.1])}
    search = GridSearchCV(make_pipeline(to_dicts, CRF()), grid, cv=2, scoring=scoring)
    search.fit(*entities)
    assert search.best_params_ == {"crf__c2": 0.1}
    assert search.predict(entities.X[:1]) == entities.y[:1]
    assert "CRF" in search._repr_html_()


def test_importing_needs_numpy_alone(run_python):
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas", "polars", "dask"]))
        import suitei
        print(suitei.CRF().fit([["a", "b"]], [["A", "B"]]).predict([["a", "b"]]))
        suitei.compat.install()
        import sklearn_crfsuite
        print(sklearn_crfsuite.CRF(c2=2).fit([[["a"]]], [["A"]]))
    """
    assert run_python(code) == "[['A', 'B']]\nCRF(c2=2)\n"


@pytest.mark.parametrize(("verbose", "is_shown"), [(None, True), (False, False)])
def test_a_long_fit_shows_progress_in_a_notebook(entities, monkeypatch, capsys, verbose, is_shown):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    monkeypatch.setattr("suitei._display.ProgressLine._DELAY_SECONDS", 0)
    CRF(verbose=verbose).fit(*entities)
    assert capsys.readouterr().err.startswith("\riteration 1: objective") == is_shown
