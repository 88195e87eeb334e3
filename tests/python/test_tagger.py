import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suitei

TEXT = "😀 We had the ramen in <New York>."


@pytest.fixture(scope="module")
def tagger(examples):
    return suitei.Tagger.train(examples / "reviews.jsonl")


def test_python_and_the_command_line_agree(tagger, cli, examples):
    cli("crf", "train", examples / "reviews.jsonl", "-o", "m")
    assert (cli.directory / "m").read_bytes() == tagger.crf.to_bytes()
    record = cli.json("crf", "tag", "m", input=TEXT)
    document = suitei.Tagger.load(cli.directory / "m")(TEXT)
    assert [entity._asdict() for entity in document.entities] == record["entities"] != []
    assert (document.tokens, document.labels) == (record["tokens"], record["labels"])
    assert [[t.start_char, t.end_char] for t in document.tokens] == record["offsets"]
    scores = tagger.evaluate(examples / "reviews.jsonl")
    assert scores.entity_f1 == 1
    assert scores.entities_by_novelty["unseen"].gold == 0


PARTS = st.sampled_from(
    ["We had the ", " in ", "pho", "Lima", "\r\n", "👩🏽‍🍳", "e\u0301", "\ud83d", "ﾊﾟ"]
)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.lists(PARTS | st.text(max_size=3)).map("".join))
def test_every_range_slices_the_text(tagger, text):
    document = tagger(text)
    ends = list(itertools.chain(*document.offsets))
    assert ends == sorted(ends)
    assert all(
        token and text[token.start_char : token.end_char] == token for token in document.tokens
    )
    assert sum(c.isalnum() for c in text) == sum(c.isalnum() for c in "".join(document.tokens))
    for entity in document.entities:
        tokens = document.tokens[entity.begin : entity.end]
        assert entity.text == text[tokens[0].start_char : tokens[-1].end_char]


def test_documents_stream_display_pickle_and_train(tagger):
    documents = list(itertools.islice(tagger.pipe(itertools.cycle([TEXT, ""]), batch_size=3), 4))
    assert [document.text for document in documents] == [TEXT, "", TEXT, ""]
    page = documents[0]._repr_html_()
    assert "ramen <small" in page
    assert "&lt;" in page
    assert pickle.loads(pickle.dumps(documents[0])).tokens[3].label == documents[0].labels[3]
    assert pickle.loads(pickle.dumps(tagger))(TEXT).entities == documents[0].entities
    again = suitei.Tagger.train([documents[0].to_spans()])
    assert [e.text for e in again(TEXT).entities] == [e.text for e in documents[0].entities]
    with pytest.raises(suitei.InvalidArgument, match="for one text"):
        tagger.pipe(TEXT)


def test_mended_spans_warn_and_audit_runs(examples):
    with pytest.warns(suitei.SuiteiWarning, match="white space at an end"):
        suitei.Tagger.train([("big iPhones", {"entities": [(3, 10, "X")]})])
    records = list(map(json.loads, (examples / "reviews.jsonl").read_text("utf-8").splitlines()))
    records[0]["spans"].pop()
    doubts = suitei.Tagger.audit(records)
    assert (1, "Sapporo", ["B-CITY"]) in [(d.line, d.text, d.suggested) for d in doubts]


@pytest.mark.parametrize("estimate", ["map", "bayes"])
@pytest.mark.parametrize("scheme", [None, "bio"])
def test_hidden_states_give_one_distribution_over_the_user_s_labels(estimate, scheme):
    X = [["a", "b", "c"], ["b", "a"], ["c", "c", "a", "b"]]
    y = [["B-X", "I-X", "O"], ["B-X", "B-Y"], ["O", None, "B-X", {"I-X", "O"}]]
    crf = suitei.CRF(
        estimate=estimate,
        scheme=scheme,
        c2=1,
        calibrate=False,
        forbidden_transitions=[("B-Y", "B-Y")],
    ).fit(X, y)
    assert crf.classes_ == ["B-X", "I-X", "O", "B-Y"]
    prediction = crf.analyze(["a", "b", "c", "a"], allowed=[None, {"I-X", "B-X", "O"}, None, None])
    paths = {p: prediction.probability(p) for p in itertools.product(crf.classes_, repeat=4)}

    def total(holds):
        return pytest.approx(sum(p for path, p in paths.items() if holds(path)))

    assert total(lambda path: True) == 1
    assert total(lambda path: path[1] == "B-Y" or path[2:] == ("B-Y", "B-Y")) == 0
    assert (total(lambda path: path[2:] == ("O", "I-X")) == 0) == (scheme == "bio")
    for (t, column), marginal in np.ndenumerate(prediction.marginals):
        assert marginal == total(lambda path, t=t, c=column: path[t] == crf.classes_[c])
    entropies = [-sum(p * math.log(p) for p in row if p) for row in prediction.marginals]
    assert [token.total for token in prediction.uncertainty] == pytest.approx(entropies)
    assert prediction.span_probability(0, ["B-X", "I-X"]) == total(
        lambda p: p[:2] == ("B-X", "I-X")
    )
    (entity,) = prediction.entities(["B-X", "I-X", "O", "O"])
    assert entity.probability == total(
        lambda p: p[0][2:] == "X" and p[1] == "I-X" and p[2] != "I-X"
    )
    if estimate == "map":
        assert [path.probability for path in prediction.nbest(999)] == pytest.approx(
            sorted(filter(None, paths.values()), reverse=True)
        )
        assert prediction.score() - prediction.log_partition == pytest.approx(
            prediction.log_probability()
        )


def test_a_feature_says_whether_it_ends_an_entity_and_its_attribute_is_unchanged():
    crf = suitei.CRF().fit([["a", "b"], ["a"]], [["B-X", "I-X"], ["B-X"]])
    biases = {(f.label, f.ends_entity): f.weight for f in crf.features_ if f.attribute == "bias"}
    assert biases.keys() == {("B-X", False), ("B-X", True), ("I-X", True)}
    assert crf.state_features_["bias", "B-X"] == max(biases["B-X", False], biases["B-X", True])
    assert "I-X (last)" in str(crf.summary(top=1000))


def test_zero_weights_take_no_room(tagger):
    weights = tagger.crf.weights_
    weights[np.abs(weights) < 0.05] = 0
    edited = tagger.crf.with_weights(weights)
    saved = suitei.CRF.from_bytes(edited.to_bytes())
    assert len(saved.weights_) == np.count_nonzero(weights) < len(weights)
    words = [["We", "had", "pho"]]
    assert saved.predict_proba(words)[0] == pytest.approx(edited.predict_proba(words)[0])


def test_a_version_1_model_keeps_its_features_when_it_learns_more(examples):
    old = examples.parent / "tests/releases/0.1.0/models/crf/builtin.suitei"
    crf = suitei.CRF.load(old, warm_start=True).fit([["Ada"]], [["B-PER"]])
    assert crf._model.template.text == "1"


def test_a_segmenter_may_be_a_tagger(examples, tmp_path):
    analyser = suitei.Tagger.train(examples / "ja-pos.train.txt", segment=True)
    analyser.save(tmp_path / "ja")
    records = [("私は学生です", [(2, 4, "JOB")])]
    lent, opened = (suitei.Tagger.train(records, segmenter=s) for s in (analyser, tmp_path / "ja"))
    assert pickle.loads(pickle.dumps(lent)).crf.to_bytes() == opened.crf.to_bytes()
    with pytest.raises(suitei.InvalidArgument, match="a Tagger or a path, not 3"):
        suitei.Tagger.train(records, segmenter=3)


def test_max_size_is_written_as_on_the_command_line(tagger, tmp_path):
    tagger.save(tmp_path / "a", max_size="20kB")
    tagger.save(tmp_path / "b", max_size=20_000)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(suitei.InvalidArgument, match="max_size must be a size such as 2MB"):
        tagger.save(tmp_path / "a", max_size="small")


def test_records_may_hold_numpy_s_numbers_and_arrays():
    start, end = np.array([3, 8])
    for record in [
        {"text": "To Paris", "spans": [{"start": start, "end": end, "label": "CITY"}]},
        {"tokens": np.array(["To", "Paris"]), "ner_tags": np.array(["O", "B-CITY"])},
    ]:
        tagger = suitei.Tagger.train([record] * 2)
        assert [e.text for e in tagger("To Paris").entities] == ["Paris"]


def test_records_are_read_as_a_file_is():
    good = {"body": "To Paris", "gold": [(3, 8, "CITY")]}
    records = [good, good | {"gold": [(3, 9, "CITY")]}, good]
    with pytest.raises(suitei.InputError, match="--label-key gold"):
        suitei.Tagger.train(records)
    keys = {"text_key": "body", "label_key": "gold"}
    with pytest.raises(suitei.InputError, match=":2: the CITY span from 3 to 9"):
        suitei.Tagger.train(records, **keys)
    with pytest.warns(suitei.SuiteiWarning, match="left out because they have a fault: 1"):
        tagger = suitei.Tagger.train(records, keep_going=True, **keys)
    assert [e.text for e in tagger("To Paris").entities] == ["Paris"]
