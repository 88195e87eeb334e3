"""Run by make_at_533615b.sh: the models and pickles that Python wrote."""

import pickle
from pathlib import Path

import pandas as pd

import suitei
from suitei.compat import pycrfsuite, sklearn_crfsuite


def keep(name, value):
    Path(f"models/python/{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


table = pd.read_csv("data/table.csv", parse_dates=["date"]).dropna()
ordered = table.assign(shop=pd.Categorical(table.shop, sorted(set(table.shop))[::-1], ordered=True))
numbers = table[["temperature", "price", "days"]].to_numpy()
keep("regression-array", suitei.Regression().fit(numbers, table.sales.to_numpy()))
keep("regression-frame", suitei.Regression("sales ~ date + holiday + shop").fit(ordered))
keep("regression-groups", suitei.Regression("sales ~ s(price, 5) + (1 | shop)").fit(table))
keep("regression-hc3", suitei.Regression("sales ~ price", estimate="ml", se="hc3").fit(table))
keep("regression-unsolved", suitei.Regression("sales ~ price + shop").partial_fit(table))
keep("regression-unfitted", suitei.Regression("sales ~ price", estimate="ml", cluster="shop"))

X, y = suitei.read_columns("data/entities.txt")
small = "U0:%x[0,0]\nU1:bias\nB\n"
resources = {"lexicon": "data/lexicon.txt", "vectors": "data/vectors.txt"}
keep("crf-builtin", suitei.CRF(c1=0.05, **resources).fit(X, y, X_dev=X[:2], y_dev=y[:2]))
keep("crf-bayes", suitei.CRF(small, estimate="bayes", draws=4, sampler_steps=30).fit(X, y))
keep("crf-tuned", suitei.CRF(small, max_iterations=3).tune(X, y, c1=0, c2=[0.1, 1], folds=2))
keep("crf-unfitted", suitei.CRF(small))
decoding = {"decoder": "marginal", "scheme": "bio", "recall_bias": 2.0}
suitei.CRF(small, **decoding).fit(X, y).save("models/python/crf-decoding.suitei")
with_vectors = [[(word, [len(word) / 5, -1.0]) for word in words] for words in X]
suitei.CRF(small).fit(with_vectors, y).save("models/python/crf-vectors.suitei")

tagger = suitei.Tagger.train("data/reviews.jsonl", c1=0.05, recall_bias=0.5)
keep("tagger", tagger)
keep("document", tagger("We had the katsu curry in Kyoto."))
dictionary = "data/user-dictionary.txt"
keep("analyser", suitei.Tagger.load("models/crf/analyser.suitei", user_dictionary=dictionary))

features = [[{"word": word, "title": word.istitle()} for word in words] for words in X[:3]]
keep("sklearn-crfsuite", sklearn_crfsuite.CRF(c2=0.1, max_iterations=3).fit(features, y[:3]))
trainer = pycrfsuite.Trainer("pa", params={"c": 0.5, "max_iterations": 2}, verbose=False)
trainer.append(features[0], y[0])
keep("pycrfsuite-trainer", trainer)
