"""The Python names that are new in this release, but for those that need PyTorch or spaCy."""

import numpy as np
from show import members, same, shape

import suitei
from suitei import lattice

TEXT = "We had the katsu curry in Kyoto 😋"

tagger = suitei.Tagger.load("models/text-resources.suitei")
document = tagger(TEXT)
same("a document", members(document, "text tokens labels offsets confidence entities"))
same("as spans", document.to_spans())
same("many", [each.labels for each in tagger.pipe([TEXT, ""], batch_size=1)])
tagger.save("small.suitei", max_size=5000)
shape("trained", suitei.Tagger.train("data/reviews.jsonl")(TEXT).labels)
analyser = suitei.Tagger.load("models/text-analyser.suitei")
same("fields", [analyser.fields(token) for token in analyser("私は日本人です").tokens])

emissions = np.sin(np.arange(18.0) ** 2).reshape(2, 3, 3)
transitions = np.cos(np.arange(9.0) ** 2).reshape(3, 3)
scores, labels = (emissions, transitions), np.array([[0, 2, 1], [1, 1, 0]])
same("log_partition", lattice.log_partition(*scores, lengths=[3, 2]))
same("marginals", lattice.marginals(*scores))
same("log_likelihood", lattice.log_likelihood(*scores, labels))
same("gradient", lattice.gradient(*scores, labels))
same("viterbi", lattice.viterbi(*scores))
same("nbest", lattice.nbest(*scores, 2))
same("span_probabilities", lattice.span_probabilities(*scores, [(0, 1, [2, 1])]))
shape("sample", lattice.sample(*scores, 2, seed=0))
