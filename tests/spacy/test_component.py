"""scripts/test-torch installs what these need."""

import pytest

import suitei

spacy = pytest.importorskip("spacy")
Example = pytest.importorskip("spacy.training").Example
pytest.importorskip("suitei.spacy")

TEXT = "😀 We had the ramen in <New York>."


@pytest.fixture(scope="module")
def tagger(examples):
    return suitei.Tagger.train(examples / "reviews.jsonl")


def test_a_saved_pipeline_sets_entities_and_tags(tagger, tmp_path):
    tagger.save(tmp_path / "m.suitei")
    nlp = spacy.blank("en")
    nlp.add_pipe("suitei", config={"model": str(tmp_path / "m.suitei")})
    nlp.to_disk(tmp_path / "pipeline")
    (tmp_path / "m.suitei").unlink()
    wanted = [(e.start_char, e.end_char, e.type, e.probability) for e in tagger(TEXT).entities]
    for doc in (nlp(TEXT), *spacy.load(tmp_path / "pipeline").pipe([TEXT])):
        assert [(e.start_char, e.end_char, e.label_, e._.probability) for e in doc.ents] == wanted

    suitei.CRF().fit([["dogs", "bark"]], [["NNS", "VBP"]]).save(tmp_path / "tags.suitei")
    nlp.add_pipe("suitei", "tags", config={"model": str(tmp_path / "tags.suitei")})
    assert [token.tag_ for token in nlp("dogs  bark")] == ["NNS", "", "VBP"]


def test_an_entity_is_widened_to_whole_tokens(tmp_path):
    tagger = suitei.Tagger.train([("to 東京駅 now", [(3, 5, "CITY")])] * 3)
    tagger.save(tmp_path / "m")
    nlp = spacy.blank("en")
    nlp.add_pipe("suitei", config={"model": str(tmp_path / "m")})
    assert [entity.text for entity in tagger("to 東京駅 now").entities] == ["東京"]
    assert [entity.text for entity in nlp("to 東京駅 now").ents] == ["東京駅"]


def test_evaluate_scores_entities_as_for_any_other_component(tmp_path):
    spans = [(0, 3, "PER"), (9, 13, "LOC")]
    suitei.Tagger.train([("Ada left Oslo", spans)] * 3).save(tmp_path / "m")
    nlp = spacy.blank("en")
    nlp.add_pipe("suitei", config={"model": str(tmp_path / "m")})
    assert nlp.pipe_labels == {"suitei": ["LOC", "PER"]}
    example = Example.from_dict(nlp.make_doc("Ada left Oslo"), {"entities": spans[:1]})
    scores = nlp.evaluate([example])
    assert [scores[f"ents_{name}"] for name in "prf"] == pytest.approx([1 / 2, 1, 2 / 3])
    assert scores["ents_per_type"]["PER"]["f"] == 1


def test_evaluate_scores_tags_and_a_pipeline_lists_them(tmp_path):
    suitei.CRF().fit([["dogs", "bark"]], [["NNS", "VBP"]]).save(tmp_path / "m")
    nlp = spacy.blank("en")
    nlp.add_pipe("suitei", config={"model": str(tmp_path / "m")})
    example = Example.from_dict(nlp.make_doc("dogs bark"), {"tags": ["NNS", "NN"]})
    assert nlp.evaluate([example])["tag_acc"] == 1 / 2
    assert nlp.pipe_labels == {"suitei": ["NNS", "VBP"]}


def test_a_component_with_no_model_yet_has_no_labels():
    nlp = spacy.blank("en")
    nlp.add_pipe("suitei")
    assert nlp.meta["labels"] == {"suitei": []}
