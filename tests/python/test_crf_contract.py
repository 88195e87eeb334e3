"""What scikit-learn, pickle and saved files expect of a CRF, and what it notices of its input."""

import inspect
import json
import pickle

import numpy as np
import pytest

import suitei


def test_cross_val_predict_gives_each_sequence_its_held_out_labels(entities):
    selection = pytest.importorskip("sklearn.model_selection")
    X, y = entities.X[:30], entities.y[:30]
    folds = selection.KFold(3, shuffle=True, random_state=0)
    predicted = selection.cross_val_predict(suitei.CRF(), X, y, cv=folds)
    for train, test in folds.split(X):
        crf = suitei.CRF().fit([X[i] for i in train], [y[i] for i in train])
        assert list(predicted[test]) == crf.predict([X[i] for i in test])


def test_weights_are_routed_to_fit(entities):
    sklearn = pytest.importorskip("sklearn")
    selection = pytest.importorskip("sklearn.model_selection")
    X, y, weights = entities.X[:20], entities.y[:20], np.arange(20.0)
    with sklearn.config_context(enable_metadata_routing=True):
        crf = suitei.CRF().set_fit_request(sample_weight=True)
        found = selection.cross_validate(
            crf, X, y, params={"sample_weight": weights}, cv=2, return_estimator=True
        )
    expected = suitei.CRF().fit(X[10:], y[10:], weights[10:])
    assert found["estimator"][0].objective_ == expected.objective_


def test_predictions_are_still_lists_to_numpy(entity_crf):
    predicted = entity_crf.predict([["Ada", "left"], ["to", "Kyoto"]])
    assert np.array(predicted).shape == (2, 2)
    assert list(np.concatenate(predicted)) == predicted[0] + predicted[1]
    assert np.array_equal(predicted, json.loads(json.dumps(predicted)))


def test_an_analysis_pickles(entity_crf):
    analysis = entity_crf.analyze(iter(["Ada", "left"]), allowed=[None, "O"])
    copy = pickle.loads(pickle.dumps(analysis))
    assert copy.nbest(3) == analysis.nbest(3)
    assert np.array_equal(copy.marginals, analysis.marginals)


def test_a_saved_model_keeps_its_decoding_for_every_front_end(entities, cli):
    settings = {"scheme": "bio", "decoder": "marginal", "forbidden_transitions": [("O", "O")]}
    crf = suitei.CRF(**settings).fit(*entities)
    crf.save(cli.directory / "model")
    assert settings.items() <= suitei.CRF.load(cli.directory / "model").get_params().items()
    assert suitei.CRF.load(cli.directory / "model", scheme=None).scheme is None
    words = ["we", "went", "to", "the", "shop"]
    tagged = cli.json("crf", "tag", "model", input="\n".join(words))
    assert [tagged["labels"]] == crf.predict([words])
    assert tagged["probability"] == pytest.approx(crf.analyze(words).probability())
    assert b'"format_version":"3"' in crf.to_bytes()


def test_vectors_must_be_as_wide_as_in_training():
    rng = np.random.default_rng(0)
    X = [[("w", rng.normal(size=4)) for _ in range(3)] for _ in range(5)]
    crf = suitei.CRF.from_bytes(suitei.CRF().fit(X, [["A", "B", "A"]] * 5).to_bytes())
    assert len(crf.predict([[("w", [1.0, 2.0, 3.0, 4.0])]])) == 1
    for token in ("w", ("w", np.ones(3)), ("w", np.ones(5))):
        with pytest.raises(suitei.InputError, match="trained with 4"):
            crf.predict([[token]])


def test_unfamiliar_features_and_labels_spelt_twice_bring_warnings():
    X = [[{"word": "a"}, {"word": "b"}]] * 10
    with pytest.warns(suitei.SuiteiWarning, match="sequence 9, position 1: the label 'b'") as seen:
        crf = suitei.CRF().fit(X, [["A", "B"]] * 9 + [["A", "b"]])
    assert seen[0].filename == __file__
    with pytest.warns(suitei.SuiteiWarning, match="knows only 0"):
        crf.predict([[{"token": "a"}, {"token": "b"}]] * 10)


def test_ml_refuses_c1_as_the_command_line_does(entities, cli, examples):
    with pytest.raises(suitei.InvalidArgument, match="c1 must be 0"):
        suitei.CRF(estimate="ml", c1=0.1).fit(*entities)
    train = ["crf", "train", examples / "entities.train.txt", "-o", "model", "--estimate", "ml"]
    assert "c1 must be 0" in cli(*train, "--c1", 0.1, status=2).stderr


def test_each_option_of_the_core_is_a_flag_and_a_documented_parameter(cli):
    flags = cli("crf", "train", "--help").stdout
    for name, *_ in suitei._core.crf.TrainOptions().describe():
        assert f"--{name.replace('_', '-')}" in flags
        assert name in inspect.signature(suitei.CRF).parameters
        assert f"\n    {name}: " in suitei.CRF.__doc__
    with pytest.raises(TypeError, match="c3"):
        suitei.CRF(c3=1)
