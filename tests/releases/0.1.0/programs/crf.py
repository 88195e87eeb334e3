"""suitei.crf and suitei.metrics. Figures come from saved models, or a template's optimum."""

from pathlib import Path

import numpy as np
from show import members, near, raises, same, shape, warns
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV

import suitei
from suitei import CRF, metrics

EVALUATION = """tokens correct_tokens sequences correct_sequences log_loss calibration_error labels
entities confusions token_accuracy sequence_accuracy all_entities entity_f1"""
PROGRESS = """stage iteration objective gradient_norm weight_norm features active_features
evaluations step seconds"""
DATASET = "X y allowed sample_weight"

X, y = suitei.read_columns("data/entities.txt")
X_dev, y_dev = suitei.read_columns(path=Path("data/dev.txt"), encoding="utf-8", labelled=True)
partial = suitei.read_columns(
    "data/partial.txt", unknown_label="?", label_separator="|", allowed_column=1
)
attributes = suitei.read_crfsuite("data/entities.attributes", encoding=None, unknown_label="I-PER")
for name, data in {
    "partial": partial,
    "columns": suitei.read_columns("data/tagged.txt"),
    "words": suitei.read_columns("data/words.txt", labelled=False),
    "conllu": suitei.read_conllu("data/dev.conllu", label_field="xpos", encoding="utf-8"),
    "upos": suitei.read_conllu("data/dev.conllu"),
    "attributes": attributes,
}.items():
    same(name, {key: value[:1] for key, value in members(data, DATASET).items()})

words = ["Marie", "visited", "Paris"]
allowed = [None, {"O", "I-PER"}, "B-LOC"]
for name in ("window", "bayes"):
    crf = CRF.load(f"models/crf/{name}.suitei")
    same(name, members(crf, "template estimate c1 c2 classes_ metadata_"))
    for method in ["predict", "predict_proba", "predict_marginals", "predict_entities", "rank"]:
        same(method, getattr(crf, method)([words, words[:1]]))
        same(f"{method}, allowed", getattr(crf, method)(X=[words], allowed=[allowed]))
    same("evaluate", members(crf.evaluate(X_dev, y_dev), EVALUATION))
    same(
        "score",
        [crf.score(X_dev, y_dev), crf.evaluate([words], [y[0][:3]], allowed=[allowed]).log_loss],
    )

    found = crf.analyze(words)
    labels = ["B-PER", "O", "B-LOC"]
    same("analyze", members(found, "labels marginals confidence uncertainty log_partition"))
    same("nbest", [len(found), found.nbest(count=2), found.nbest(1)[0].probability])
    same("span", found.span_probability(begin=1, labels=labels[1:]))
    for method in ["log_probability", "probability", "entities", "score"]:
        same(method, [getattr(found, method)(), getattr(found, method)(labels=labels)])
    same("explain", [len(found.explain()), max(found.explain(labels), key=lambda part: part.score)])
    same("allowed", crf.analyze(sequence=words, allowed=allowed).probability())
    shape("sample", found.sample() + found.sample(2, seed=1))

    crf.set_params(decoder="marginal", scheme="bio", forbidden_transitions=[("O", "B-LOC")])
    same("constrained", [crf.predict([words]), crf.analyze(words).confidence])

same("features", [crf.features_[:2], crf.weights_[:2], crf.weight_draws_[:1]])
same("by name", [crf.transition_features_, crf.state_features_["U0:Paris", "B-LOC"]])
same("intervals", [crf.weight_intervals()[0], crf.weight_intervals(level=0.5)[0]])
same("with_weights", crf.with_weights(weights=2 * crf.weights_).predict_proba([words[:1]]))
for view in (crf.summary(top=3), crf.evaluate(X, y)):
    assert str(view) and "<table" in view._repr_html_()
page = crf.report(X_dev, y_dev, allowed=None, title="Two sentences")
page.save("report.html")
assert "Two sentences" in Path("report.html").read_text() and page._repr_html_()
for form in ("suitei", "crfsuite"):
    crf.save(path="saved", format=form)
    assert Path("saved").read_bytes() == crf.to_bytes(format=form)
    same(form, CRF.from_bytes(data=crf.to_bytes(format=form), threads=1).classes_)

small = Path("data/small.template")
fitted = CRF(small).fit(X, y)
near("fit", members(fitted, "objective_ stop_reason_ sampler_ trials_ transition_features_"))
for name, settings in {
    "penalties": {"estimate": "map", "algorithm": "lbfgs", "c1": 0.1, "c2": 0.2, "seed": 1},
    "features": {"features": "all", "transitions": "observed", "memories": 4, "threads": 1},
    "cut-offs": {"min_attribute_count": 3, "min_feature_count": 2, "verbose": False},
    "checkpoint": {"checkpoint": "checkpoint.suitei", "checkpoint_seconds": 0},
}.items():
    near(name, CRF(small.read_text(), tolerance=1e-10, **settings).fit(X, y).objective_)
near("weights", CRF(str(small)).fit(iter(X), iter(y), sample_weight=range(1, 7)).objective_)
near("partial", CRF(small).fit(partial.X, partial.y, allowed=partial.allowed).objective_)
near("ready-made", CRF().fit(attributes.X, y, attributes.sample_weight).objective_)

for name, template, token in [
    ("dict", None, {"w": "東京", "n": 2, "b": True, "s": ["京", "都"], "d": {"p": "x"}}),
    ("vector in a dict", None, {"e": np.array([0.5, 2])}),
    ("vector", None, np.array([0.5, 2])),
    ("names", "none", ["w=東京", "p=x"]),
    ("columns and a dict", "U:%x[0,1]\n", ("東京", "名詞", {"e": [0.5, 2]})),
]:
    crf = CRF(template, c2=1).fit([[token], [token], [token]], [["A"], ["A"], ["B"]])
    near(name, [crf.objective_, sorted({attribute for attribute, _ in crf.state_features_})])

seen = []
crf = CRF("builtin", max_iterations=3, patience=2, dev_metric="entity_f1")
crf.fit(X, y, X_dev=X_dev, y_dev=y_dev, callback=seen.append)
shape("progress", [members(seen[0], PROGRESS), crf.history_[0].dev.log_loss, str(seen[0])])
shape("n_iter_", crf.n_iter_)
same("cancelled", CRF().fit(X, y, callback=lambda progress: False).stop_reason_)
shape("defaults", CRF().fit(X, y).predict(X[:1]))
shape("ml", CRF(estimate="ml", max_iterations=5).fit(X, y).objective_)
bayes = CRF(small, estimate="bayes", draws=5, sampler_steps=60).fit(X, y)
same("bayes", [bayes.stop_reason_, bayes.weight_draws_.shape, bayes.sampler_._fields])
calibration = {"eta": 0.2, "rate": 3, "samples": 4, "candidates": 2, "max_trials": 4}
for algorithm, options in {
    "sgd": {f"calibration_{name}": value for name, value in calibration.items()},
    "perceptron": {"epsilon": 0.01},
    "passive_aggressive": {"pa_type": 2, "pa_c": 0.5, "pa_error_sensitive": False},
    "passive-aggressive": {"pa_averaging": False},
    "arow": {"arow_variance": 2, "arow_gamma": 0.5},
}.items():
    crf = CRF(algorithm=algorithm, algorithm_options=options, max_iterations=5).fit(X, y)
    same(algorithm, sorted(crf.classes_))

tuned = CRF(small, tolerance=1e-10).tune(
    X, y, X_dev=X_dev, y_dev=y_dev, metric="accuracy", c1=0, c2=[0.3], refit_with_dev=False
)
near("tune", [tuned.c1, tuned.c2, tuned.objective_, tuned.trials_[0]._fields, tuned.trials_[0][:5]])
tuned = CRF().tune(X, y, [1] * 6, allowed=None, folds=2, callback=lambda progress: None)
shape("search", [members(tuned, "c1 c2"), tuned.trials_[0]])
scoring = make_scorer(metrics.token_accuracy_score)
search = GridSearchCV(CRF(small), {"c2": [0.1, 1]}, scoring=scoring, cv=2).fit(X, y)
shape("GridSearchCV", search.best_params_)

gold, guess = [["B-X", "I-X", "O"], ["B-Y"]], [["B-X", "O", "B-X"], ["B-Y"]]
evaluation = metrics.evaluate(y_true=gold, y_pred=guess)
same("metrics.evaluate", members(evaluation, EVALUATION))
same("Score", members(metrics.Score(correct=1, predicted=2, gold=4), "precision recall f1"))
for name in ("entity_f1", "entity_precision", "entity_recall"):
    same(name, getattr(metrics, f"{name}_score")(gold, guess))
same("sequence_accuracy", metrics.sequence_accuracy_score(gold, guess))
same("token_accuracy", metrics.token_accuracy_score(gold, guess))

raises(suitei.NotFittedError, lambda: CRF().predict(X))
raises(suitei.InvalidArgument, lambda: CRF(c2=-1).fit(X, y))
raises(suitei.InputError, lambda: CRF.from_bytes(b"no model"))
raises(suitei.exceptions.InputTypeError, lambda: CRF().fit([[{"a": object()}]], [["O"]]))
raises(OSError, lambda: CRF.load("absent.suitei"))
warns(suitei.ConvergenceWarning, lambda: CRF(small, max_iterations=1).fit(X, y))
