"""Runs both main jobs with an installed package."""

import sys

import numpy as np

import suitei

assert suitei.__file__.startswith(sys.prefix)

line = suitei.Regression(estimate="ml").fit([[0], [1], [2], [3]], [1.5, 2.5, 4.5, 7.5])
np.testing.assert_allclose(line.predict([[10]]), [21])

tagger = suitei.CRF().fit([["私", "は"]], [["PRON", "ADP"]])
assert list(tagger.predict([["私", "は"]])[0]) == ["PRON", "ADP"]
print(f"{suitei.__file__} works")
