"""Every saved model and pickle opens whole, gives its answers and learns more."""

import hashlib
import pickle
from pathlib import Path

import pandas as pd
from show import members, near, same
from sklearn.base import clone

import suitei


def unpickle(name):
    value = pickle.loads(Path(f"models/python/{name}.pickle").read_bytes())
    return pickle.loads(pickle.dumps(value))


def contents(crf):
    features = sorted(repr((*feature[:3], float(feature.weight))) for feature in crf.features_)
    draws = crf.weight_draws_
    digest = hashlib.sha256("".join(features).encode()).hexdigest()[:16]
    return [len(features), digest, draws.shape[1], (draws**2).sum()]


for path in sorted(Path("models/crf").iterdir()):
    crf = suitei.CRF.load(path)
    same(path, contents(crf))
    assert contents(suitei.CRF.from_bytes(crf.to_bytes())) == contents(crf)

shops, more, new = (
    pd.read_csv(f"data/{name}.csv", parse_dates=["date"]).dropna()[:rows]
    for name, rows in (("shops", 60), ("more", 15), ("new", 3))
)
for path in sorted(Path("models/regression").iterdir()):
    model = suitei.Regression.load(path).partial_fit("data/more.csv")
    same(f"{path} with more rows", members(model, "coef_ intercept_"))


def numbers(frame):
    return frame[["temperature", "price"]].to_numpy()


for name, X, rows in [
    ("frame", new, (more, None, "days")),
    ("times", new, (more,)),
    ("array", numbers(new), (numbers(more), more.sales.to_numpy())),
    ("responses", numbers(new), (numbers(more), more[["sales", "days"]].to_numpy())),
]:
    path = f"models/python/regression-{name}.suitei"
    for origin, model in (
        ("pickle", unpickle(f"regression-{name}")),
        ("file", suitei.Regression.load(path)),
    ):
        title = f"regression-{name} from its {origin}"
        assert repr(clone(model)) == repr(model)
        same(title, [model.terms_, model.n_features_in_, model.predict(X, return_std=True)])
        same(f"{title}, merged", model.merge(suitei.Regression.load(path)).predict(X))
        same(f"{title}, with more rows", model.partial_fit(*rows).predict(X))
same("regression-unsolved", unpickle("regression-unsolved").predict(new, return_std=True))
same("regression-unfitted", unpickle("regression-unfitted").fit(shops).coef_)

X, y = suitei.read_columns("data/entities.txt")
for name in ("builtin", "bayes", "tuned"):
    crf = unpickle(f"crf-{name}")
    assert repr(clone(crf)) == repr(crf)
    same(f"crf-{name}", [contents(crf), crf.predict(X[:1]), crf.predict_proba([X[0][:2]])])
    same(f"crf-{name}'s fit", members(crf, "c2 scheme objective_ n_iter_ stop_reason_ sampler_"))
    same(f"crf-{name}'s history", [len(crf.history_), crf.history_[0].objective])
    crf.set_params(warm_start=True, estimate="map", c2=0.5, max_iterations=None, tolerance=1e-10)
    near(f"crf-{name}, warm", crf.fit(X, y).objective_)
same("a pickled trial", [trial.log_loss for trial in unpickle("crf-tuned").trials_])
same("a pickled dev score", unpickle("crf-builtin").history_[0].dev.token_accuracy)
near("crf-unfitted", unpickle("crf-unfitted").fit(X, y).objective_)
warm = suitei.CRF.load("models/crf/japanese.suitei", warm_start=True, tolerance=1e-10)
near("a warm start with the file's penalties", warm.fit(X, y).objective_)

tokens = [{"word": word, "title": word.istitle(), "e": [len(word) / 5, -1.0]} for word in X[0][:2]]
same("crf-dicts", suitei.CRF.load("models/python/crf-dicts.suitei").predict_proba([tokens]))

items = unpickle("pycrfsuite-items")
same("pycrfsuite-items", items.items())
old = unpickle("sklearn-crfsuite")
same("sklearn-crfsuite", old.predict_marginals_single(items)[:2])
same("its log", [len(old.training_log_.iterations), old.training_log_.last_iteration["loss"]])
tagger = unpickle("pycrfsuite-tagger")
same("pycrfsuite-tagger", [tagger.tag([["word=Marie"], ["word=to"]]), tagger.marginal("O", 1)])
trainer = unpickle("pycrfsuite-trainer")
trainer.set_params({"epsilon": 1e-7, "delta": 1e-12})
trainer.train("trained.crfsuite")
near("pycrfsuite-trainer", suitei.CRF.load("trained.crfsuite").transition_features_)
