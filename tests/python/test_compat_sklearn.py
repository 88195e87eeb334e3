"""suitei.compat.sklearn_crfsuite beside the real sklearn-crfsuite, and install()."""

import gc
import inspect
import pickle
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
import sklearn_crfsuite as theirs
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.validation import check_is_fitted
from sklearn_crfsuite import metrics as their_metrics

from suitei.compat import pycrfsuite
from suitei.compat import sklearn_crfsuite as ours
from suitei.compat.sklearn_crfsuite import metrics, scorers

pytestmark = pytest.mark.filterwarnings("ignore:.*sum below zero")
FITTED = ["classes_", "size_", "num_attributes_", "attributes_"]
FITTED += ["state_features_", "transition_features_"]


@pytest.fixture
def temporary_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return lambda: list(tmp_path.iterdir())


def test_the_same_parameters():
    a, b = (inspect.signature(module.CRF).parameters.values() for module in (ours, theirs))
    assert [(p.name, p.default, p.kind) for p in a] == [(p.name, p.default, p.kind) for p in b]
    everything = dict(zip(ours.CRF().get_params(), range(28), strict=True)) | {"trainer_cls": dict}
    everything["model_filename"] = None
    assert ours.CRF(**everything)._get_trainer() == theirs.CRF(**everything)._get_trainer()
    crf = clone(ours.CRF(c1=0.1))
    assert (repr(crf), isinstance(crf, BaseEstimator), is_classifier(crf)) == ("CRF(c1=0.1)", 1, 0)


@pytest.mark.parametrize("writer", [ours, theirs])
def test_one_model_gives_the_same_answers(make_features, tmp_path, writer):
    path = str(tmp_path / "model")
    writer.CRF(c1=0.1, model_filename=path).fit(*make_features(0))
    a, b = ours.CRF(model_filename=path), theirs.CRF(model_filename=path)
    X, y = make_features(1)
    assert a.predict(X).tolist() == b.predict(X).tolist()
    assert a.score(X, y) == b.score(X, y)
    for got, expected in zip(a.predict_marginals(X), b.predict_marginals(X), strict=True):
        assert got == [pytest.approx(row, abs=1e-9) for row in expected]
    assert [getattr(a, name) for name in FITTED] == [getattr(b, name) for name in FITTED]
    assert len(pickle.dumps(a)) < 2000
    assert pickle.loads(pickle.dumps(a)).predict_single(X[0]) == b.predict_single(X[0])


def test_before_fitting():
    crf = pickle.loads(pickle.dumps(ours.CRF()))
    assert {getattr(crf, name) for name in [*FITTED, "tagger_", "training_log_"]} == {None}
    assert crf.modelfile.name is None
    with pytest.raises(NotFittedError):
        check_is_fitted(crf)
    with pytest.raises(NotFittedError):
        crf.predict([[["a"]]])


@pytest.mark.parametrize("count", [0, 1, 3])
def test_predictions_have_one_shape(count):
    x, y = [{"w": "a\nb"}, {"w": "c"}], ["A", "B"]
    crf = ours.CRF().fit([x], [y])
    for result in (crf.predict([x] * count), crf.predict_marginals(iter([x] * count))):
        assert (result.shape, result.dtype) == ((count,), object)
        assert all(type(row) is list for row in result)
    assert crf.state_features_["w:a\nb", "A"] > 0


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({}, ([[["a"]], [["b"]]], [["A"]]), "y ends after 1 sequences"),
        ({}, ([[["a"]], [["b"]]], [["A"], []]), "sequence 1: The numbers of items and labels"),
        ({}, ([{"a": 1, "b": 1}], ["PER"]), "nesting is missing"),
        ({}, (["John"], ["PER"]), "nesting is missing"),
        ({}, ([], []), "no sequences"),
        ({}, ([[["a"]]], [["A"]], [[["a"]]]), "both X_dev and y_dev"),
        ({"algorithm": "ap", "c1": 1}, ([[["a"]]], [["A"]]), "Parameter not found: c1"),
        ({"c2": -1}, ([[["a"]]], [["A"]]), "c2"),
    ],
)
def test_a_failed_fit_keeps_the_model(params, data, message, temporary_files):
    crf = ours.CRF().fit([[["a"], ["b"]]], [["A", "B"]])
    with pytest.raises(ValueError, match=message):
        crf.set_params(**params).fit(*data)
    assert (crf.predict_single([["b"]]), temporary_files()) == (["B"], [])


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_fits_repeat(make_features, algorithm):
    a, b = (ours.CRF(algorithm, max_iterations=2).fit(*make_features(0)) for _ in range(2))
    assert a.state_features_ == b.state_features_ != {}


def test_verbose_output_with_generators(make_features, capsys):
    X, y = make_features(0)
    X_dev, y_dev = make_features(1, labels=["A", "B", "D E"])
    theirs.CRF(verbose=True).fit(X, y, X_dev, y_dev)
    expected = capsys.readouterr().out
    crf = ours.CRF(verbose=True).fit(iter(X), iter(y), iter(X_dev), iter(y_dev))
    printed = capsys.readouterr().out
    for part in (r"(?s)Holdout.*?Number of features: \d+", r"(?s)=====.*-----\n"):
        assert re.search(part, printed)[0] == re.search(part, expected)[0]
    a, b = (re.sub(r"\d+ *", "", re.search("Iter 1 .*", text)[0]) for text in (printed, expected))
    assert a == b
    assert crf.training_log_.last_iteration["item_accuracy_float"] == crf.score(X_dev, y_dev)


def test_subclasses_are_honoured(make_features):
    class Counting(pycrfsuite.Trainer):
        appended = 0

        def append(self, *arguments):
            Counting.appended += 1
            super().append(*arguments)

    class Shouting(ours.CRF):
        def predict_single(self, xseq):
            return [label + "!" for label in super().predict_single(xseq)]

    X, y = make_features(0)
    assert Shouting(trainer_cls=Counting).fit(X, y).predict(X)[0][0].endswith("!")
    assert Counting.appended == len(X)


def test_the_model_lives_in_memory_until_its_file_is_asked_for(make_features, temporary_files):
    X, y = make_features(0)
    crf = pickle.loads(pickle.dumps(ours.CRF().fit(X, y)))
    expected = crf.predict(X).tolist()
    assert temporary_files() == []
    assert theirs.CRF(model_filename=crf.modelfile.name).predict(X).tolist() == expected
    assert [path.match("model*.crfsuite") for path in temporary_files()] == [True]
    del crf
    gc.collect()
    assert temporary_files() == []
    kept = ours.CRF(keep_tempfiles=True).fit(X, y).modelfile.name
    assert temporary_files() == [Path(kept)]


@pytest.mark.parametrize("scoring", [None, scorers.flat_accuracy, scorers.sequence_accuracy])
def test_grid_search(make_features, scoring):
    search = GridSearchCV(ours.CRF(), {"c1": [1e3, 0.1]}, cv=2, scoring=scoring)
    assert search.fit(*make_features(0)).best_params_ == {"c1": 0.1}


def test_metrics():
    y = [["A", "B", "A"], ["B"]], [["A", "A", "A"], ["B"]]
    for name, keywords in {
        "flat_accuracy_score": {},
        "flat_precision_score": {"average": "macro"},
        "flat_recall_score": {"average": "weighted"},
        "flat_f1_score": {"pos_label": "B"},
        "flat_fbeta_score": {"beta": 2, "average": "macro"},
        "flat_classification_report": {"labels": ["A"], "digits": 3},
        "sequence_accuracy_score": {},
    }.items():
        assert getattr(metrics, name)(*y, **keywords) == getattr(their_metrics, name)(
            *y, **keywords
        )
    assert metrics.sequence_accuracy_score([["A", "B"]] * 2, np.array([["A", "B"]] * 2)) == 1
    assert metrics.sequence_accuracy_score([], []) == 0


def test_an_old_pickle_loads_after_install(make_features, run_python, tmp_path):
    X, y = make_features(0)
    old = theirs.CRF(c1=0.1).fit(X, y, X[:5], y[:5])
    (tmp_path / "old").write_bytes(pickle.dumps((old, X, y, old.predict_marginals(X))))
    code = """
        import pickle, suitei
        suitei.compat.install()
        import pycrfsuite._pycrfsuite, sklearn_crfsuite.scorers
        from sklearn_crfsuite.utils import flatten
        crf, X, y, expected = pickle.load(open("old", "rb"))
        rows = zip(flatten(crf.predict_marginals(X)), flatten(expected), strict=True)
        assert max(abs(a[label] - b[label]) for a, b in rows for label in b) < 1e-9
        assert type(crf) is suitei.compat.sklearn_crfsuite.CRF is sklearn_crfsuite.CRF
        assert crf.training_log_.last_iteration["scores"]["A"].ref > 0
        print(crf.predict(X).tolist(), crf.fit(X, y))
    """
    assert run_python(code) == f"{old.predict(X).tolist()} CRF(c1=0.1)\n"


def test_usaddress_parses_the_same_after_install(run_python):
    code = """
        import itertools, usaddress
        print(type(usaddress.TAGGER).__module__.split(".")[0])
        for parts in itertools.product(
            ["", "Robie House,", "Attn: J. Doe"],
            ["123 Main St.", "5757 South Woodlawn Avenue", "PO Box 12", "RR 2 Box 9", "1/2 & 5th"],
            ["", "Suite 100", "#4B", "2nd floor"],
            ["Chicago, IL 60637", "new york ny", "St. Paul MN 55101-1234", ""],
        ):
            print(usaddress.parse(" ".join(parts)))
    """
    before = run_python(code).splitlines()
    install = "import sys; sys.modules['sklearn'] = None; import suitei; suitei.compat.install()"
    after = run_python(f"\n        {install}{code}").splitlines()
    assert (before[0], after[0], len(after)) == ("pycrfsuite", "suitei", 241)
    assert before[1:] == after[1:]
