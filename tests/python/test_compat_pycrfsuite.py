"""suitei.compat.pycrfsuite beside the real python-crfsuite."""

import filecmp
import io
import math
import pickle
import re

import numpy as np
import pycrfsuite as theirs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycrfsuite import _logparser as their_logparser

from suitei import SuiteiWarning
from suitei.compat import pycrfsuite as ours
from suitei.compat.pycrfsuite import _dumpparser, _logparser

pytestmark = pytest.mark.filterwarnings("ignore:.*sum below zero")
ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]


def train(module, path, data, algorithm="lbfgs", params=None, holdout=-1):
    trainer = module.Trainer(algorithm, params, verbose=False)
    for index, (x, y) in enumerate(zip(*data, strict=True)):
        trainer.append(x, y, index % 4)
    trainer.train(str(path), holdout)
    return trainer


def opened(module, path):
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.fixture
def model(tmp_path, make_features):
    train(ours, tmp_path / "model", make_features(0))
    return tmp_path / "model"


names = st.text(st.characters(codec="utf-8"), max_size=4) | st.sampled_from([b"raw", "a\0b", "k:"])
numbers = st.booleans() | st.integers(-9, 9) | st.floats(-1e9, 1e9) | st.just(np.float32(0.25))
values = st.recursive(
    names | numbers | st.lists(names, max_size=3) | st.sets(names, max_size=3),
    lambda inner: st.dictionaries(names, inner, max_size=3),
    max_leaves=5,
)
items = (
    st.dictionaries(names, values, max_size=4)
    | st.lists(names)
    | st.tuples(names)
    | st.text("ab東")
)


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(items, max_size=3))
def test_items_convert_alike(sequence):
    expected = theirs.ItemSequence(sequence)
    converted = ours.ItemSequence(iter(sequence))
    assert [list(item.items()) for item in converted.items()] == [
        list(item.items()) for item in expected.items()
    ]
    assert (len(converted), repr(converted)) == (len(expected), repr(expected))
    assert pickle.loads(pickle.dumps(converted)).items() == expected.items()


@pytest.mark.parametrize("item", [{"k": None}, {"k": ("a",)}, {"k": frozenset()}, {1: 1}, 1, [1]])
def test_items_refused_alike(item):
    with pytest.raises(SystemError):
        theirs.ItemSequence([item])
    with pytest.raises(TypeError, match="position 0"):
        ours.ItemSequence([item])


def test_vectors_are_accepted():
    vectors = [{"e": [0.5, -1.0]}, {"e": np.array([0.5, -1.0])}]
    assert ours.ItemSequence(vectors).items() == [{"e:0": 0.5, "e:1": -1.0}] * 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"c2": 0.05, "feature.possible_transitions": True},
        {"c1": 0.3, "c2": 0.1, "feature.possible_states": True},
        {"feature.minfreq": 3},
        {"feature.minfreq": -1e9, "num_memories": 3},
    ],
)
def test_the_same_features_and_objective(tmp_path, make_features, seed, params):
    data = make_features(seed)
    a, b = (train(m, tmp_path / m.__name__, data, params=params).logparser for m in (ours, theirs))
    assert a.featgen_num_features == b.featgen_num_features
    assert a.last_iteration["loss"] == pytest.approx(b.last_iteration["loss"], rel=1e-4)
    a, b = (opened(theirs, tmp_path / m.__name__).info() for m in (ours, theirs))
    assert a.labels == b.labels
    if "c1" not in params:
        assert a.attributes == b.attributes
        assert a.state_features == pytest.approx(b.state_features, abs=0.02)
        assert a.transitions == pytest.approx(b.transitions, abs=0.02)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("ap", {}),
        ("pa", {"c": 0.01}),
        ("pa", {"type": 2, "c": 0.1, "error_sensitive": False, "averaging": False}),
        ("pa", {"type": 7}),
        ("arow", {"variance": 0.5, "gamma": 3}),
        ("arow", {"max_iterations": 0}),
    ],
)
def test_the_same_online_updates(tmp_path, make_features, algorithm, params):
    # One sequence, so that shuffling makes no difference.
    X, y = make_features(4, sequences=6)
    data = [[item for x in X for item in x]], [[label for labels in y for label in labels]]
    for module in (ours, theirs):
        train(module, tmp_path / module.__name__, data, algorithm, {"max_iterations": 4} | params)
    a, b = (opened(theirs, tmp_path / m.__name__).info().state_features for m in (ours, theirs))
    assert all(abs(a.get(key, 0) - b.get(key, 0)) < 2e-6 for key in a.keys() | b.keys())


def assert_tag_alike(path, sequences):
    a, b = opened(ours, path), opened(theirs, path)
    assert a.labels() == b.labels()
    for x in sequences:
        labels = a.tag(x)
        assert labels == b.tag(x) == a.tag() == a.tag(ours.ItemSequence(x))
        assert a.probability(labels) == pytest.approx(b.probability(labels), abs=1e-9)
        cells = [(label, t) for label in a.labels() for t in range(len(x))]
        assert max(abs(a.marginal(*cell) - b.marginal(*cell)) for cell in cells) < 1e-9


@pytest.mark.parametrize("writer", [ours, theirs])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_model_gives_the_same_answers(tmp_path, make_features, writer, algorithm):
    train(writer, tmp_path / "model", make_features(1), algorithm, {"max_iterations": 20})
    assert_tag_alike(tmp_path / "model", make_features(2, sequences=15)[0])


def test_other_peoples_models(shared_data, tmp_path):
    rng = np.random.default_rng(0)
    for path in sorted((shared_data / "models-crfsuite").iterdir()):
        for module in (ours, theirs):
            opened(module, path).dump(str(tmp_path / f"{path.name}.{module is ours}"))
        assert filecmp.cmp(tmp_path / f"{path.name}.True", tmp_path / f"{path.name}.False", False)
        known = np.array(list(opened(ours, path).info().attributes), dtype=object)
        assert_tag_alike(path, rng.choice(known, size=(3, 5, 6)).tolist())


def test_dump_and_info(model, tmp_path, capsys):
    (tmp_path / "ours.txt").write_text("x" * 100_000)
    opened(ours, model).dump(tmp_path / "ours.txt")
    opened(theirs, model).dump(str(tmp_path / "theirs.txt"))
    opened(ours, model).dump()
    text = (tmp_path / "theirs.txt").read_text("utf-8")
    assert (tmp_path / "ours.txt").read_text("utf-8") == text == capsys.readouterr().out
    parser = _dumpparser.CRFsuiteDumpParser()
    for line in io.StringIO(text):
        parser.feed(line)
    expected = vars(opened(theirs, model).info())
    assert vars(opened(ours, model).info()) == vars(parser.result) == expected


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except (ValueError, RuntimeError, TypeError, OSError) as error:
        kinds = (FileNotFoundError, TypeError, ValueError, RuntimeError)
        return next(kind for kind in kinds if isinstance(error, kind))


def test_the_tagger_fails_alike(model, tmp_path):
    (tmp_path / "short").write_bytes(b"lCRFfoo")
    closed = [("labels",), ("tag", []), ("set", []), ("info",), ("dump",), ("close",)]
    calls = [
        *closed,
        *[("open", str(path)) for path in (tmp_path / "absent", tmp_path / "short", __file__)],
        *[("open_inmemory", data) for data in (b"", b"lCRFfoo")],
        ("open", str(model)),
        *[("tag", []), ("probability", []), ("marginal", "A", 0), ("set", [["listed"]] * 2)],
        *[("probability", labels) for labels in (["A"], ["A", "Z"], ["A", 1])],
        *[("marginal", *cell) for cell in (("Z", 0), ("A", 2), ("A", -1))],
        ("close",),
        *closed,
    ]
    a, b = ours.Tagger(), theirs.Tagger()
    for name, *arguments in calls:
        got, expected = (outcome(getattr(tagger, name), *arguments) for tagger in (a, b))
        assert got == expected or type(got).__name__ == "closing" == type(expected).__name__, name


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "Averaged-Perceptron", "passive-aggressive"])
def test_parameters_behave_alike(algorithm):
    a, b = ours.Trainer(algorithm), theirs.Trainer(algorithm)
    assert repr(a.get_params()) == repr(b.get_params())
    for value in (True, 7, 2.5, -3, 1e-9, "1e3", " 4x", "text", None, np.float64(0.1)):
        for trainer in (a, b):
            trainer.set_params(dict.fromkeys(trainer.params(), value))
        assert repr(a.get_params()) == repr(b.get_params())
    assert all(a.help(name) for name in a.params())
    a.select(algorithm)
    assert a.get_params() == theirs.Trainer(algorithm).get_params()


@pytest.mark.parametrize(
    "call",
    [
        ("set", "zz", 1),
        ("get", "zz"),
        ("help", "zz"),
        ("select", "zz"),
        ("select", "lbfgs", "zz"),
        ("append", [["a"]], ["A", "B"]),
    ],
)
def test_the_trainer_fails_alike(call):
    with pytest.raises(ValueError, match=r".") as expected:
        getattr(theirs.Trainer(), call[0])(*call[1:])
    with pytest.raises(ValueError, match=f"^{re.escape(str(expected.value))}$"):
        getattr(ours.Trainer(), call[0])(*call[1:])


@pytest.mark.parametrize("holdout", [-1, 1])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_log_has_the_same_lines(tmp_path, make_features, algorithm, holdout):
    data, params = make_features(3), {"max_iterations": 3}
    data[1][0][0], data[1][1][0] = "not held out", "only held out"
    logs = [train(m, tmp_path / "m", data, algorithm, params, holdout) for m in (ours, theirs)]
    # suitei does not report the trials of the learning rate's calibration.
    texts = (re.sub(r"(?s)Initial loss.*?\n\n", "\n", "".join(t.logparser.log)) for t in logs)
    a, b = (re.sub(r"\d+", "0", text) for text in texts)
    assert a == b
    for trainer in logs:
        parsers = _logparser.TrainLogParser(), their_logparser.TrainLogParser()
        for line in trainer.logparser.log:
            assert parsers[0].feed(line) == parsers[1].feed(line)
        assert vars(parsers[0]) | {"storing_seconds": 0} == vars(parsers[1]) | {
            "storing_seconds": 0
        }


def test_the_holdout_is_scored_by_the_model(tmp_path, make_features):
    X, y = make_features(5)
    last = train(ours, tmp_path / "m", (X, y), holdout=2).logparser.last_iteration
    tagger = opened(theirs, tmp_path / "m")
    right = [a == b for k in range(2, 40, 4) for a, b in zip(tagger.tag(X[k]), y[k], strict=True)]
    assert last["item_accuracy_float"] == sum(right) / len(right)
    expected = train(theirs, tmp_path / "m", (X, y), holdout=2).logparser.last_iteration
    assert (last["scores"], last["avg_f1"]) == (expected["scores"], expected["avg_f1"])


@pytest.mark.parametrize("module", [ours, theirs])
@pytest.mark.parametrize("saves", [False, True])
def test_hooks(module, saves, tmp_path, capsys):
    calls = []

    class Hooked(module.Trainer):
        def on_iteration(self, log, info):
            calls.append(info["num"])

        def on_end(self, log):
            calls.append("end")

    trainer = Hooked(params={"max_iterations": 2})
    trainer.append([["a"], ["b"], ["b"]], ["A", "B", "A"])
    assert trainer.logparser is None
    trainer.train(str(tmp_path / "m") if saves else "")
    assert calls == [1, 2, "end"][: 2 + saves]
    assert "0....1....2....3....4....5....6....7....8....9....10\n" in capsys.readouterr().out


@pytest.mark.parametrize("module", [ours, theirs])
def test_a_subclass_needs_no_init_and_may_raise(module, tmp_path):
    class Impatient(module.Trainer):
        def __init__(self):
            self.seen = []

        def message(self, message):
            self.seen.append(message)
            if message.startswith("Loss"):
                raise KeyError(message)

    trainer = Impatient()
    trainer.append([["a"], ["b"]], ["A", "B"])
    with pytest.raises(KeyError):
        trainer.train(str(tmp_path / "m"))
    assert "type: CRF1d\n" in trainer.seen
    trainer.append([["a"]], ["A"])


def test_silent_losses_are_warned_of(tmp_path):
    data = [[{"v": -1}], [{"v": -2}], [{"u": 1}]], [["A"], ["A"], ["B"]]
    with pytest.warns(SuiteiWarning, match="sum below zero"):
        train(ours, tmp_path / "m", data)
    assert list(opened(ours, tmp_path / "m").info().attributes) == ["u"]
    with pytest.warns(SuiteiWarning, match="cut-off"):
        train(ours, "", data, params={"feature.minfreq": 1, "feature.possible_transitions": 1})
    with pytest.warns(SuiteiWarning, match="no model was written"):
        train(ours, tmp_path / "m", ([], []))
    assert opened(ours, tmp_path / "m").labels() == ["A", "B"]


def test_bad_data_and_paths(tmp_path):
    trainer = ours.Trainer(verbose=False)
    trainer.append([["a"]], ["A"])
    with pytest.raises(TypeError, match=r"sequence 1, position 0: .* found 1"):
        trainer.append([["a"]], [1])
    with pytest.raises(TypeError, match="found None"):
        trainer.append([["a"]], [None])
    with pytest.raises(FileNotFoundError):
        trainer.train(tmp_path / "absent" / "m")
    assert trainer.logparser is None
    theirs.Trainer(verbose=False).train(str(tmp_path / "empty"))
    with pytest.raises(ValueError, match="no labels"):
        ours.Tagger().open(tmp_path / "empty")


def test_trainers_and_taggers_pickle(make_features, tmp_path):
    X, y = make_features(6)
    trainer = train(ours, tmp_path / "mödel", (X, y), "pa", {"c": 0.1}, holdout=1)
    pickle.loads(pickle.dumps(trainer)).train(tmp_path / "again", 1)
    assert (tmp_path / "mödel").read_bytes() == (tmp_path / "again").read_bytes()
    with ours.Tagger().open(tmp_path / "mödel") as tagger:
        assert list(map(pickle.loads(pickle.dumps(tagger)).tag, X)) == list(map(tagger.tag, X))


def test_extreme_input_stays_finite(model):
    tagger = opened(ours, model)
    tagger.set([{"size": 2024e3}])
    assert sum(tagger.marginal(label, 0) for label in tagger.labels()) == pytest.approx(1)
    assert -math.inf < tagger.log_probability(tagger.tag([["listed"]] * 6000)) < -745


def test_opening_and_closing_keeps_memory_flat(run_python, model):
    code = f"""
        from pathlib import Path
        from suitei.compat.pycrfsuite import Tagger
        def cycle(times):
            for _ in range(times):
                with Tagger().open({str(model)!r}) as tagger:
                    tagger.tag([["listed"]])
            return int(Path("/proc/self/statm").read_text().split()[1])
        print(-cycle(100) + cycle(1000))
    """
    assert int(run_python(code)) < 250, "pages"
