"""Run by make.sh: the pickles."""

import pickle
from pathlib import Path

import pandas as pd

import suitei


def keep(name, value):
    Path(f"models/python/{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


checkout, shops = pd.read_csv("data/checkout.csv"), pd.read_csv("data/shops.csv")
keep("classifier", suitei.Classifier().fit(checkout.drop(columns="bought"), checkout.bought))
keep("counts", suitei.Regression("visits ~ device", family="negative-binomial").fit(checkout))
keep("uneven", suitei.Regression("sales ~ temperature + shop", noise="uneven").fit(shops))
nested = suitei.Tagger.load("models/crf/nested.suitei")
keep("nested", nested)
keep("document", nested("The Bank of Osaka lent 300g of rice."))
keep("lattice", suitei.Tagger.load("models/crf/lattice.suitei"))
