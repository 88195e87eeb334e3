"""The forms that tokens and labels may take, and the errors for those they may not."""

import tracemalloc
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

import suitei
from suitei import CRF, InputError


def fired(token, template=None):
    """The attributes and values that a token becomes."""
    crf = CRF(template, features="all").fit([[token], [token], [token]], [["A"], ["A"], ["B"]])
    values = {}
    for part in crf.analyze([token]).explain(["A"]):
        values[part.feature.attribute] = values.get(part.feature.attribute, 0) + part.value
    return values


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ({"k": "v", "n": -2, "t": True}, {"k:v": 1, "n": -2, "t": 1}),
        ({"k": {"a": 0.5, "b": ["x", "x"]}}, {"k:a": 0.5, "k:b:x": 2}),
        ({"k": ("a",), "s": frozenset("b")}, {"k:a": 1, "s:b": 1}),
        ({"e": [0.5, -1.0]}, {"e:0": 0.5, "e:1": -1}),
        ({"e": np.array([0.5, 9, -1.0], dtype=np.float32)[::2]}, {"e:0": 0.5, "e:1": -1}),
        ({"e": np.array([0.5, -1.0], dtype=">f8")[::-1]}, {"e:0": -1, "e:1": 0.5}),
        ({"e": np.array([2, 3])}, {"e:0": 2, "e:1": 3}),
        ({"a": np.float32(2), "b": np.array(3.0), "c": np.True_}, {"a": 2, "b": 3, "c": 1}),
        (MappingProxyType({"k": MappingProxyType({"a": 2})}), {"k:a": 2}),
        (np.array([0.5, -1.0]), {"0": 0.5, "1": -1}),
        ([0.5, -1.0], {"0": 0.5, "1": -1}),
        ({"a", "b"}, {"a": 1, "b": 1}),
        ({b"\xff": 1, "a\nb": 1, "a\0b": 1}, {"\udcff": 1, "a\nb": 1, "a\0b": 1}),
    ],
)
def test_ready_made_features(token, expected):
    assert fired(token) == expected


def test_strings_are_columns_unless_there_is_no_template():
    assert fired(["東京", "名詞"], "U0:%x[0,0]/%x[0,1]") == {"U0:東京/名詞": 1}
    assert fired(np.array(["東京", "名詞"]), "U0:%x[0,1]") == {"U0:名詞": 1}
    assert fired(["東京", "名詞"], "none") == {"東京": 1, "名詞": 1}
    assert fired(("東京", {"e": [2.0]}), "U0:%x[0,0]") == {"U0:東京": 1, "e:0": 2}


def test_embeddings_of_either_sign_are_learnt():
    X = np.random.default_rng(0).normal(size=(60, 5, 3)) - [0, 5, 0]
    y = np.where(X[..., 0] > 0, "up", "down")
    crf = CRF(c2=0.01).fit(X, y)
    assert crf.score(X, y) > 0.97
    assert ("1", "up") in crf.state_features_


def test_a_generator_of_vectors_is_never_held_whole():
    def sequences():
        rng = np.random.default_rng(0)
        for _ in range(100):
            yield [{"e": vector} for vector in rng.normal(size=(10, 300))]

    tracemalloc.start()
    crf = CRF(algorithm="perceptron", max_iterations=1).fit(sequences(), [list("ABABABABAB")] * 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len({attribute for attribute, _ in crf.state_features_}) == 300
    assert peak < 1000 * 300 * 8 / 4


def test_generators_at_every_level_give_the_same_model(entities, entity_crf):
    X, y = (iter([[], *map(iter, part)]) for part in entities)
    assert CRF(c2=0.1).fit(X, y).to_bytes() == entity_crf.to_bytes()


def test_batches_keep_their_order(entities, entity_crf):
    assert entity_crf.predict([[], *entities.X] * 40) == [[], *entity_crf.predict(entities.X)] * 40


def looped():
    features = {}
    features["self"] = features
    return features


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([["a"], ["b", "c"]], [["A"], ["B", 1]], r"sequence 1, position 1: .*label, found 1 \(int"),
        ([[{"a": 1}, {"k": None}]], [["A", "B"]], "sequence 0, position 1: .* 'k', found None"),
        ([[{"x": float("nan")}]], [["A"]], "sequence 0, position 0: feature 'x' .* nan"),
        ([[{"e": np.array([0, np.inf])}]], [["A"]], "feature 'e:1' has the value inf"),
        ([[{3: 1}]], [["A"]], "feature's name, found 3"),
        ([[{"e": np.ones((2, 2))}]], [["A"]], "position 0: expected a feature's name or a number"),
        ([[looped()]], [["A"]], "nested more than"),
        ([[7]], [["A"]], "position 0: expected a string, .* found 7"),
        ([{"a": 1, "b": 1}], ["PER"], "(?s)sequence 0: .*one level of nesting is missing"),
        (["John", "ran"], ["B", "O"], "one level of nesting is missing"),
        ([["a"]], ["A"], "one level of nesting is missing"),
        ([["a"], ["b"]], [["A"], ["A", "B"]], "sequence 1: found 1 tokens but 2 labels"),
        ([["a"], ["b"]], [["A"], 5], "sequence 1: expected a list of labels, found 5"),
        ([["a"], ["b"]], [["A"]], "y ends after 1 sequences, but X has more"),
        ([["a"]], [["A"], ["B"]], "X ends after 1 sequences, but y has more"),
        ([[["a"], ["b", "c"]]], [["A", "B"]], '(?s)position 1: found 2 columns.*template="none"'),
        ([["a"]], [[set()]], "the set of labels is empty"),
        ([], [], "no sequence to train on"),
        ([["a"]], [[None]], "no token .* has a label"),
    ],
)
def test_bad_data_is_named(X, y, message):
    with pytest.raises(InputError, match=message):
        CRF().fit(X, y)


def test_tokens_must_suit_the_model(entity_crf):
    with pytest.raises(InputError, match="sequence 1, position 0: found 0 columns"):
        entity_crf.predict([["a"], [{"word": "a"}]])
    with pytest.raises(TypeError, match="the model has no template"):
        CRF().fit([[{"a": 1}]], [["A"]]).predict([["a"]])
    with pytest.raises(InputError, match=r"sequence 1, position 0: .*'Z'"):
        entity_crf.predict([["a"], ["b"]], allowed=[None, ["Z"]])


def test_pandas_columns_are_sequences_and_frames_are_not(entities, entity_crf):
    frame = pd.DataFrame({"word": entities.X[0], "label": entities.y[0]})
    assert entity_crf.score(pd.Series([frame["word"]]), [frame["label"]]) == 1
    with pytest.raises(TypeError, match="pass its rows"):
        entity_crf.predict([frame])


def test_an_error_in_a_generator_passes_through(entity_crf):
    with pytest.raises(ZeroDivisionError):
        entity_crf.predict([(str(1 / x) for x in (1, 0))])
    with pytest.raises(InputError, match="sequence 3000, position 0"):
        entity_crf.predict([["a"]] * 6000, allowed=[None] * 3000 + [["Z"]] * 3000)


def test_sample_weight_counts_a_sequence_again(entities):
    X, y = entities.X[:10], entities.y[:10]
    weighted = CRF().fit(X, y, sample_weight=np.array([3] + [1] * 9))
    repeated = CRF().fit(X + X[:1] * 2, y + y[:1] * 2)
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-4)
    with pytest.raises(InputError, match="sequence 1: expected a finite weight"):
        CRF().fit(X[:2], y[:2], sample_weight=[1, -1])


def test_column_files(tmp_path):
    path = tmp_path / "データ.txt"
    path.write_bytes("東京 名詞 B|I\r\nへ 助詞 ?\r\n\r\n行く 動詞 O\r\n".encode("cp932"))
    X, y = suitei.read_columns(path, encoding="cp932", unknown_label="?", label_separator="|")
    assert X == [[("東京", "名詞"), ("へ", "助詞")], [("行く", "動詞")]]
    assert y == [[("B", "I"), None], ["O"]]
    unlabelled = suitei.read_columns(str(path), encoding="cp932", labelled=False)
    assert unlabelled.X[1] == [("行く", "動詞", "O")]
    with pytest.raises(InputError, match=r"データ\.txt:1"):
        suitei.read_columns(path)
    with pytest.raises(FileNotFoundError):
        suitei.read_columns(tmp_path / "absent")


def test_conllu_and_attribute_files(tmp_path):
    conllu, attributes = tmp_path / "a.conllu", tmp_path / "a.txt"
    conllu.write_text("# text\n1-2\tIt's" + "\t_" * 8 + "\n1\tIt\tit\tPRON\tPRP" + "\t_" * 5 + "\n")
    assert tuple(suitei.read_conllu(conllu)) == ([["It"]], [["PRON"]])
    assert suitei.read_conllu(conllu, label_field="xpos").y == [["PRP"]]
    attributes.write_text("@weight:2\nA\tw\\:x\tn:2\tn:0.5\n")
    data = suitei.read_crfsuite(attributes)
    assert (data.X, data.y, data.sample_weight) == ([[{"w:x": 1, "n": 2.5}]], [["A"]], [2])


@pytest.mark.parametrize("name", ["entities.train.txt", "ja-pos.train.txt"])
def test_swapped_words_and_labels_are_refused_unless_a_template_is_named(examples, name):
    X, y = suitei.read_columns(examples / name)
    for learn in (CRF().fit, CRF().tune):
        with pytest.raises(InputError, match="seem to be swapped"):
            learn(iter(y), iter(X))
    with pytest.warns(suitei.SuiteiWarning):
        assert X[0][0] in CRF("builtin", max_iterations=1).fit(y[:20], X[:20]).classes_


def test_measurements_are_no_labels():
    with pytest.raises(InputError, match="the labels are measurements"):
        CRF().fit([["a", "b"]] * 10, [[f"{i}.5", f"{i}.25"] for i in range(10)])
