"""Predictions against an enumeration of all paths, computed from the published weights."""

import html
import itertools
import math
from collections import Counter

import numpy as np
import pytest

from suitei import CRF, InvalidArgument, metrics

LABELS = ["B-X", "I-X", "O"]
SEQUENCE = [{"a": 1.0, "b": -0.5}, {"b": 2.0}, {"a": 0.3, "unseen": 1.0}, {"c": 1.0}]


@pytest.fixture
def crf():
    fitted = CRF(features="all").fit([SEQUENCE[:1] * 3, [{"c": 1}]], [LABELS, ["O"]])
    return fitted.with_weights(np.random.default_rng(1).normal(size=len(fitted.weights_)))


def enumerate_paths(crf, permits=lambda path: True):
    state, transition = crf.state_features_, crf.transition_features_
    weights = {
        path: math.exp(
            sum(
                value * state.get((name, label), 0)
                for token, label in zip(SEQUENCE, path, strict=True)
                for name, value in token.items()
            )
            + sum(transition.get(pair, 0) for pair in itertools.pairwise(path))
        )
        for path in itertools.product(LABELS, repeat=len(SEQUENCE))
        if permits(path)
    }
    return {path: weight / sum(weights.values()) for path, weight in weights.items()}


def is_bio(path):
    return ("O", "I-X") not in itertools.pairwise(("O", *path))


@pytest.mark.parametrize(
    ("params", "allowed", "permits"),
    [
        ({}, None, lambda path: True),
        ({"scheme": "bio"}, None, is_bio),
        (
            {"forbidden_transitions": [("O", "O")]},
            None,
            lambda path: ("O", "O") not in itertools.pairwise(path),
        ),
        ({}, [None, "O", {"B-X", "O"}, None], lambda path: path[1] == "O" and path[2] != "I-X"),
    ],
)
def test_paths_and_marginals(crf, params, allowed, permits):
    crf.predict([SEQUENCE])
    crf.set_params(**params)
    exact = enumerate_paths(crf, permits)
    ranked = sorted(exact, key=exact.get, reverse=True)
    marginals = [
        [sum(p for path, p in exact.items() if path[t] == label) for label in crf.classes_]
        for t in range(len(SEQUENCE))
    ]
    prediction = crf.analyze(SEQUENCE, allowed=allowed)
    best = prediction.nbest(1000)
    assert [tuple(path.labels) for path in best] == ranked
    assert [path.probability for path in best] == pytest.approx([exact[path] for path in ranked])
    assert prediction.probability(ranked[3]) == pytest.approx(exact[ranked[3]])
    assert crf.predict([SEQUENCE], allowed=[allowed]) == [list(ranked[0])] == [prediction.labels]
    np.testing.assert_allclose(prediction.marginals, marginals, atol=1e-9)
    np.testing.assert_allclose(crf.predict_proba([SEQUENCE], allowed=[allowed])[0], marginals)
    by_label = crf.predict_marginals([SEQUENCE], allowed=[allowed])[0]
    confidence = [by_label[t][label] for t, label in enumerate(ranked[0])]
    assert prediction.confidence == pytest.approx(confidence)
    entropy = [-sum(p * math.log(p) for p in row if p) for row in marginals]
    assert [token.total for token in prediction.uncertainty] == pytest.approx(entropy)


def test_spans_and_entities(crf):
    exact = enumerate_paths(crf.set_params(scheme="bio"), is_bio)
    prediction = crf.analyze(SEQUENCE)
    span = sum(p for path, p in exact.items() if path[1:3] == ("B-X", "I-X"))
    closed = sum(p for path, p in exact.items() if path[1:3] == ("B-X", "I-X") and path[3] != "I-X")
    assert prediction.span_probability(1, ["B-X", "I-X"]) == pytest.approx(span)
    assert prediction.entities(["O", "B-X", "I-X", "O"]) == [("X", 1, 3, pytest.approx(closed))]
    assert crf.predict_entities([SEQUENCE, []]) == [prediction.entities(), []]


def test_samples_follow_the_distribution(crf):
    prediction = crf.analyze(SEQUENCE)
    counts = Counter(tuple(path.labels) for path in prediction.sample(20_000, seed=3))
    assert all(abs(counts[path] / 20_000 - p) < 0.015 for path, p in enumerate_paths(crf).items())
    assert prediction.sample(20, seed=3) == prediction.sample(20, seed=3) != prediction.sample(20)


def test_marginal_decoder(crf):
    surest = [crf.classes_[k] for k in crf.predict_proba([SEQUENCE])[0].argmax(axis=1)]
    assert crf.set_params(decoder="marginal").predict([SEQUENCE]) == [surest]


def test_contributions_add_up(crf):
    prediction = crf.analyze(SEQUENCE)
    parts = prediction.explain()
    assert sum(part.score for part in parts) == pytest.approx(prediction.score())
    assert all(part.score == pytest.approx(part.value * part.feature.weight) for part in parts)
    exact = enumerate_paths(crf)[tuple(prediction.labels)]
    assert prediction.score() - prediction.log_partition == pytest.approx(math.log(exact))


def test_bad_questions(crf):
    prediction = crf.analyze(SEQUENCE)
    for question in (
        lambda: prediction.nbest(-1),
        lambda: prediction.probability(["O"]),
        lambda: prediction.span_probability(4, ["O"]),
        lambda: prediction.explain(["O", "O", "O", "absent"]),
        lambda: crf.with_weights([1.0]),
        lambda: crf.weight_intervals(),
        lambda: crf.set_params(forbidden_transitions=["O"]).predict([SEQUENCE]),
    ):
        with pytest.raises(InvalidArgument):
            question()


def test_an_empty_sequence(crf):
    prediction = crf.analyze([])
    assert (prediction.labels, prediction.marginals.shape) == ([], (0, 3))
    assert prediction.confidence.shape == (0,)
    assert crf.predict([]) == []


def test_long_sequences_and_large_values_stay_finite(crf):
    assert -math.inf < crf.analyze(SEQUENCE * 5000).log_probability() < -745
    assert crf.predict_proba([[{"a": 2024}, {"b": -1e9}]])[0].sum(axis=1) == pytest.approx([1, 1])


def test_rank_puts_the_uncertain_first(entity_crf, entities):
    unfamiliar = ["Zqx", "Vvk", "Wpf"]
    ranked = entity_crf.rank([entities.X[0], unfamiliar, entities.X[1]])
    entropy = np.mean([token.total for token in entity_crf.analyze(unfamiliar).uncertainty])
    assert ranked[0] == (1, pytest.approx(entropy))


def test_entity_metrics():
    gold = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC"], ["O"]]
    found = [["B-PER", "O", "O", "B-LOC"], ["B-LOC"], ["B-ORG"]]
    assert metrics.entity_precision_score(gold, found) == 2 / 4
    assert metrics.entity_recall_score(gold, found) == 2 / 3
    assert metrics.entity_f1_score(gold, found) == 4 / 7
    assert metrics.token_accuracy_score(gold, found) == 4 / 6
    assert metrics.sequence_accuracy_score(gold, found) == 1 / 3
    assert metrics.evaluate(gold, found).confusions["I-PER", "O"] == 1
    assert metrics.entity_f1_score([["O"]], [["O"]]) == 0
    with pytest.raises(ValueError, match="no entities"):
        metrics.entity_f1_score([["NOUN"]], [["VERB"]])
    with pytest.raises(TypeError, match="nesting"):
        metrics.evaluate(["B-PER"], ["B-PER"])


def test_evaluation_agrees_with_the_predictions(entity_crf, entities_test):
    X, y = entities_test
    evaluation = entity_crf.evaluate(X, y)
    rows = itertools.chain(*entity_crf.predict_marginals(X))
    losses = [-math.log(row[label]) for row, label in zip(rows, itertools.chain(*y), strict=True)]
    assert evaluation.log_loss == pytest.approx(np.mean(losses))
    assert evaluation.entity_f1 == metrics.entity_f1_score(y, entity_crf.predict(X)) > 0.5
    assert f"entity F1 {evaluation.entity_f1:.4f}" in str(evaluation)


def test_users_text_stays_text_in_notebooks(tmp_path):
    X, y = [["<script>", "東京"]], [["<b>", "名詞"]]
    crf = CRF().fit(X, y)
    report = crf.report(X, y, title="<i>")
    for page in (report, crf.summary(500)._repr_html_(), crf.evaluate(X, y)._repr_html_()):
        assert "名詞" in page
        assert "<b>" in html.unescape(page)
        assert "<b>" not in page
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == report
    assert report._repr_html_().startswith("<iframe sandbox")
