"""suitei.compat, under the names of python-crfsuite and sklearn-crfsuite."""

from importlib import import_module
from pathlib import Path

from show import members, near, raises, same, shape

import suitei

suitei.compat.install()
pycrfsuite, sklearn_crfsuite, scorers = map(
    import_module, ("pycrfsuite", "sklearn_crfsuite", "sklearn_crfsuite.scorers")
)
assert pycrfsuite is suitei.compat.pycrfsuite and sklearn_crfsuite is suitei.compat.sklearn_crfsuite

words, y = suitei.read_columns("data/entities.txt")
X = [[{"word": word, "title": word.istitle()} for word in sentence] for sentence in words]

for algorithm in ("lbfgs", "l2sgd", "ap", "pa", "arow"):
    trainer = pycrfsuite.Trainer(algorithm=algorithm, verbose=False)
    same(f"{algorithm}'s defaults", trainer.get_params())
    assert all(trainer.help(name) for name in trainer.params())
    trainer.set_params({"max_iterations": 3})
    for group, (items, labels) in enumerate(zip(X, y, strict=True)):
        trainer.append(xseq=items, yseq=labels, group=group % 2)
    trainer.train(model="model.crfsuite", holdout=1)
    shape(f"{algorithm}'s log", trainer.logparser.iterations[0])
log = "featgen_percent featgen_num_features featgen_seconds training_seconds storing_seconds"
shape("the parser", members(trainer.logparser, f"{log} last_log"))

events = []


class Listener(pycrfsuite.Trainer):
    pass


for hook in dir(pycrfsuite.Trainer):
    if hook.startswith("on_"):
        setattr(Listener, hook, lambda *_, hook=hook: events.append(hook))
trainer = Listener(params={"c1": 0.1})
trainer.clear()
trainer.select("lbfgs", type="crf1d")
trainer.set(name="c2", value=0.5)
for items, labels in zip(X, y, strict=True):
    trainer.append(pycrfsuite.ItemSequence(items), labels)
trainer.train("model.crfsuite")
same("hooks", dict.fromkeys(events, True))
near("optimum", [trainer.get("c1"), trainer.get("c2"), trainer.logparser.last_iteration["loss"]])

items = pycrfsuite.ItemSequence([{"word=Marie": 1, "length": 0.5, "a": {"b": "c"}}, ["word=to"]])
same("items", [len(items), items.items()])
with pycrfsuite.Tagger().open("models/crf/exported.crfsuite") as tagger:
    same("tag", [tagger.labels(), tagger.tag(items), tagger.marginal(y="O", pos=1)])
    tagger.set(xseq=items)
    same("probability", [tagger.probability(tagger.tag()), tagger.log_probability(["O", "O"])])
tagger.open_inmemory(Path("data/crfsuite.bin").read_bytes())
same("info", members(tagger.info(), "header labels attributes transitions state_features"))
tagger.dump("dump.txt")
same("dump", Path("dump.txt").read_text())
tagger.close()
raises(ValueError, tagger.labels)
same("names", [pycrfsuite.CRFSUITE_VERSION, pycrfsuite.CRFSuiteError(3).code])

crf = sklearn_crfsuite.CRF(c2=0.1, all_possible_transitions=True, model_filename="model.crfsuite")
crf.set_params(epsilon=1e-7, delta=1e-12).fit(X, y, X_dev=X[:1], y_dev=y[:1])
near("fitted", members(crf, "classes_ num_attributes_ size_ transition_features_"))
near("features", [crf.attributes_[:3], crf.state_features_["title", "B-LOC"]])
near("predict", [crf.predict(X[:2]), crf.predict_single(X[0]), crf.score(X, y)])
near("marginals", [crf.predict_marginals([X[0][:1]]), crf.predict_marginals_single(X[0][:1])])
same("parts", [crf.tagger_.labels(), crf.modelfile.name, crf.training_log_.featgen_num_features])
same("from a file", sklearn_crfsuite.CRF(model_filename="model.crfsuite").predict(X[:1]))
near("scorers", [scorers.flat_accuracy(crf, X, y), scorers.sequence_accuracy(crf, X, y)])

metrics = sklearn_crfsuite.metrics
pair = [["A", "B"], ["B"]], [["A", "A"], ["B"]]
same("accuracy", [metrics.flat_accuracy_score(*pair), metrics.sequence_accuracy_score(*pair)])
for name in ("precision", "recall", "f1"):
    same(name, getattr(metrics, f"flat_{name}_score")(*pair, average="weighted"))
same("fbeta", metrics.flat_fbeta_score(*pair, beta=2, average="macro"))
shape("report", metrics.flat_classification_report(*pair, labels=["A"], digits=3))
