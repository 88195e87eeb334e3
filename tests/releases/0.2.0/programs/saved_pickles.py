"""Every pickle of commit 533615b opens whole, gives its answers and learns more."""

import pickle
from pathlib import Path

import pandas as pd
from show import members, near, same
from sklearn.base import clone

import suitei

TEXT = "We had the katsu curry in Kyoto."


def unpickle(name):
    value = pickle.loads(Path(f"models/python/{name}.pickle").read_bytes())
    return pickle.loads(pickle.dumps(value))


table, more, new = (
    pd.read_csv(f"data/{name}.csv", parse_dates=["date"]).dropna()[:rows]
    for name, rows in (("table", 60), ("table-more", 15), ("table-new", 3))
)
numbers = ["temperature", "price", "days"]
for name, X, rows in [
    ("array", new[numbers].to_numpy(), (more[numbers].to_numpy(), more.sales.to_numpy())),
    ("frame", new, (more,)),
    ("groups", new, (more,)),
    ("unsolved", new, (more,)),
]:
    model = unpickle(f"regression-{name}")
    assert repr(clone(model)) == repr(model)
    near(name, [model.terms_, model.coef_, model.predict(X, return_std=True)])
    near(f"{name}, with more rows", model.partial_fit(*rows).predict(X, return_std=True))
same("hc3", unpickle("regression-hc3").covariance_)
same("unfitted", unpickle("regression-unfitted").fit(table).covariance_)

X, y = suitei.read_columns("data/entities.txt")
for name in ("builtin", "bayes", "tuned"):
    crf = unpickle(f"crf-{name}")
    assert repr(clone(crf)) == repr(crf)
    same(name, [len(crf.features_), crf.predict(X[:1]), crf.predict_proba([["Kyoto", "curry"]])])
    same(f"{name}'s fit", members(crf, "c1 c2 objective_ n_iter_ stop_reason_ sampler_"))
    same(f"{name}'s history", [len(crf.history_), crf.history_[0].objective])
same("a trial", [trial.log_loss for trial in unpickle("crf-tuned").trials_])
same("a dev score", unpickle("crf-builtin").history_[0].dev.token_accuracy)
near("unfitted", unpickle("crf-unfitted").fit(X, y).objective_)
decoding = suitei.CRF.load("models/python/crf-decoding.suitei")
same("saved decoding", [members(decoding, "decoder scheme recall_bias"), decoding.predict(X[:1])])
tokens = [(word, [len(word) / 5, -1.0]) for word in X[0][:2]]
same("vectors", suitei.CRF.load("models/python/crf-vectors.suitei").predict_proba([tokens]))
warm = suitei.CRF.load("models/crf/resources.suitei", warm_start=True, tolerance=1e-8)
near("a warm start with the file's penalties", warm.fit(X, y).objective_)

FIELDS = "text tokens labels offsets confidence entities"
same("a tagger", members(unpickle("tagger")(TEXT), FIELDS))
same("a document", members(unpickle("document"), FIELDS))
same("an analyser", members(unpickle("analyser")("私は日本人です"), FIELDS))

items = [{"word": word, "title": word.istitle()} for word in X[0][:2]]
old = unpickle("sklearn-crfsuite")
same("sklearn-crfsuite", [old.predict_marginals_single(items), len(old.training_log_.iterations)])
trainer = unpickle("pycrfsuite-trainer")
same("pycrfsuite-trainer", trainer.get_params())
trainer.train("trained.crfsuite")
