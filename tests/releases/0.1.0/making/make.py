"""Run by make.sh: the models and pickles that Python wrote."""

import pickle
from pathlib import Path

import pandas as pd

import suitei
from suitei.compat import pycrfsuite, sklearn_crfsuite


def keep(name, value):
    Path(f"models/python/{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


shops = pd.read_csv("data/shops.csv", parse_dates=["date"]).dropna()
numbers = shops[["temperature", "price"]].to_numpy()
regressions = {
    "frame": suitei.Regression("sales ~ price + shop").fit(shops, sample_weight="days"),
    "times": suitei.Regression("sales ~ date + holiday", estimate="ml").fit(shops),
    "array": suitei.Regression().fit(numbers, shops.sales.to_numpy()),
    "responses": suitei.Regression(ridge=1).fit(numbers, shops[["sales", "days"]].to_numpy()),
}
for name, regression in regressions.items():
    keep(f"regression-{name}", regression)
    regression.save(f"models/python/regression-{name}.suitei")
keep("regression-unsolved", suitei.Regression("sales ~ price").partial_fit(shops))
keep("regression-unfitted", suitei.Regression("sales ~ price", estimate="map", ridge=3))

X, y = suitei.read_columns("data/entities.txt")
X_dev, y_dev = suitei.read_columns("data/dev.txt")
small = "U0:%x[0,0]\nU1:bias\nB\n"
builtin = suitei.CRF(max_iterations=4, min_attribute_count=2, scheme="bio")
keep("crf-builtin", builtin.fit(X, y, X_dev=X_dev, y_dev=y_dev))
keep("crf-bayes", suitei.CRF(small, estimate="bayes", draws=4, sampler_steps=30).fit(X, y))
keep("crf-tuned", suitei.CRF(small, max_iterations=3).tune(X, y, c1=0, c2=[0.1, 1], folds=2))
keep("crf-unfitted", suitei.CRF(small, c2=0.3))

features = [
    [{"word": word, "title": word.istitle(), "e": [len(word) / 5, -1.0]} for word in words]
    for words in X
]
suitei.CRF().fit(features, y).save("models/python/crf-dicts.suitei")

features = [[{"word": word, "title": word.istitle()} for word in words] for words in X[:3]]
keep("sklearn-crfsuite", sklearn_crfsuite.CRF(c2=0.1, max_iterations=3).fit(features, y[:3]))
trainer = pycrfsuite.Trainer(params={"c2": 0.5}, verbose=False)
for items, labels in zip(features, y, strict=False):
    trainer.append(items, labels)
keep("pycrfsuite-trainer", trainer)
keep("pycrfsuite-items", pycrfsuite.ItemSequence(features[0]))
tagger = pycrfsuite.Tagger()
tagger.open("models/crf/exported.crfsuite")
keep("pycrfsuite-tagger", tagger)
