"""Every pickle opens whole and gives its answers, through names that are new in this release."""

import pickle
from pathlib import Path

import pandas as pd
from show import members, near, same

import suitei


def unpickle(name):
    value = pickle.loads(Path(f"models/python/{name}.pickle").read_bytes())
    return pickle.loads(pickle.dumps(value))


checkout, shops = pd.read_csv("data/checkout.csv"), pd.read_csv("data/shops-new.csv")
X, y = checkout.drop(columns="bought"), checkout.bought
classifier = unpickle("classifier")
near("a classifier", [classifier.classes_, classifier.predict_proba(X[:2])])
near("its AUC", classifier.evaluate(X, y).auc)
near("counts", members(unpickle("counts").predict_interval(checkout[:2]), "mean lower upper"))
near("uneven noise", unpickle("uneven").predict(shops, return_std=True))

FIELDS = "text tokens labels offsets confidence entities"
same("nested entities", members(unpickle("nested")("The Bank of Osaka lent 300g of rice."), FIELDS))
same("a document", members(unpickle("document"), FIELDS))
same("an analyser", members(unpickle("lattice")("私は日本人です"), FIELDS))
same("fields", suitei.Tagger.load("models/crf/fields.suitei").parse("18 Mill Road, Kelby"))
