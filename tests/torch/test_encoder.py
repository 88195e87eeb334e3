"""A pretrained encoder as features. It downloads all-MiniLM-L6-v2."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

import suitei

torch = pytest.importorskip("torch")
onnxruntime = pytest.importorskip("onnxruntime")
transformers = pytest.importorskip("transformers")

from suitei.encoder import export  # noqa: E402
from suitei.encoder.quantise import quantise  # noqa: E402
from suitei.encoder.session import Session  # noqa: E402

MINI = "sentence-transformers/all-MiniLM-L6-v2"
TEXT = "We had the katsu curry in Kyoto 😋"
TINY = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
SIZES = TINY | {"intermediate_size": 48, "max_position_embeddings": 66}


def found(tagger, text=TEXT):
    return [(entity.text, entity.type, entity.probability) for entity in tagger(text).entities]


@pytest.fixture(scope="module")
def tagger(examples):
    return suitei.Tagger.train(examples / "reviews.jsonl", encoder=MINI)


@pytest.fixture(scope="module")
def model_file(tagger, tmp_path_factory):
    tagger.save(path := tmp_path_factory.mktemp("model") / "reviews.suitei")
    return path


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(MINI)


def save_tiny(folder, tokenizer, kind="bert", **sizes):
    """An encoder with random weights."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes or SIZES)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def tiny(tokenizer, tmp_path_factory):
    save_tiny(folder := tmp_path_factory.mktemp("tiny"), tokenizer)
    return folder


def test_it_finds_names_that_the_words_alone_do_not(tagger, examples):
    # The lesson ends with this. Neither name is in the training data, or stands where those do.
    text = "Lasagna was all that Barcelona had to offer."
    wanted = [("Lasagna", "DISH"), ("Barcelona", "CITY")]
    assert [entity[:2] for entity in found(tagger, text)] == wanted
    plain = suitei.Tagger.train(examples / "reviews.jsonl")
    assert [entity[:2] for entity in found(plain, text)] != wanted


def test_text_past_the_window_is_tagged_to_its_end(tagger):
    words = ("We had the ramen in Sapporo . " * 150).split()
    assert tagger.crf.predict([words])[0] == ["O", "O", "O", "B-DISH", "O", "B-CITY", "O"] * 150


def test_the_command_trains_the_same_model(cli, examples, model_file, monkeypatch):
    monkeypatch.setenv("SUITEI_PYTHON", sys.executable)
    result = cli("crf", "train", examples / "reviews.jsonl", "--encoder", MINI, "-o", "m", "-q")
    assert result.stderr == ""
    assert (cli.directory / "m").read_bytes() == model_file.read_bytes()


def test_tagging_needs_no_pytorch_and_no_network(cli, tagger, model_file, monkeypatch):
    if not (python := os.environ.get("SUITEI_PYTHON_WITHOUT_TORCH")):
        pytest.skip("scripts/test-torch makes the environment without PyTorch")
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 1
    monkeypatch.setenv("SUITEI_PYTHON", python)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(cli.directory))
    entities = cli.json("crf", "tag", model_file, input=TEXT)["entities"]
    assert [(e["text"], e["type"], e["probability"]) for e in entities] == [
        (text, kind, pytest.approx(probability, abs=1e-5))
        for text, kind, probability in found(tagger)
    ]
    assert len(entities) == 2
    assert TEXT.split()[3] in cli("crf", "rank", model_file, input=TEXT).stdout
    refusal = cli("crf", "train", "-", "--encoder", MINI, "-o", "m", input="a O\n", status=1)
    assert refusal.stderr.endswith("hint: pip install 'suitei[encoder-train]'\n")


def test_a_spacy_pipeline_holds_it(tagger, model_file):
    pytest.importorskip("suitei.spacy")
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("suitei", config={"model": str(model_file)})
    assert [(e.text, e.label_, e._.probability) for e in nlp(TEXT).ents] == found(tagger)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("roberta", SIZES),
        ("distilbert", TINY | {"hidden_dim": 48}),
        ("albert", SIZES),
        ("electra", SIZES),
        ("mpnet", SIZES),
        ("deberta-v2", SIZES | {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}),
        ("modernbert", SIZES | {"pad_token_id": 0, "local_attention": 16}),
    ],
)
def test_the_graph_gives_that_layer_at_any_length(kind, sizes, tokenizer, tmp_path):
    model = save_tiny(tmp_path, tokenizer, kind, **sizes)
    exported = export.fetch(str(tmp_path), 2)
    session = Session(exported.graph, exported.tokenizer.encode())
    rng = np.random.default_rng(0)
    rows, states = [], []
    for length in (1, 7, exported.window):
        ids = rng.integers(1000, 9000, length)
        rows.append(session.run(ids))
        marked = torch.tensor([[tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]])
        with torch.no_grad():
            states.append(model(marked, output_hidden_states=True).hidden_states[2][0, 1:-1])
    # Standardising moves and scales each column, and leaves it otherwise as it was.
    for ours, theirs in zip(np.concatenate(rows).T, np.concatenate(states).T, strict=True):
        assert np.corrcoef(ours, theirs)[0, 1] > 0.99


@pytest.mark.filterwarnings("ignore")
def test_a_huge_activation_does_not_spoil_the_other_columns():
    """As in XLM-RoBERTa, where a few units are thousands of times larger than the rest."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(64, 8))
    model.get_input_embeddings = lambda: None
    x = torch.randn(50, 64)
    x[0, 5] = 5000
    with torch.no_grad():
        exact = quantise(model, lambda: model(x))
        torch.onnx.export(model, (x,), graph := io.BytesIO(), input_names=["x"], dynamo=False)
    (rounded,) = onnxruntime.InferenceSession(graph.getvalue()).run(None, {"x": x.numpy()})
    assert np.abs(rounded - exact.numpy()).max() < 0.05


def test_subwords_are_placed_by_bytes_and_special_tokens_are_text(tiny, tokenizer):
    exported = export.fetch(str(tiny), 1)
    session = Session(exported.graph, exported.tokenizer.encode())
    text = "Köln 東京 😋 [SEP]".encode()
    subwords = session.split(text)
    assert b" ".join(text[begin:end] for _, begin, end in subwords).decode() == (
        "Köln 東 京 😋 [ SEP ]"
    )
    assert tokenizer.sep_token_id not in subwords[:, 0]
    assert session.split(b"").shape == (0, 3)


def test_partial_labels_bayes_and_lexicons_go_with_it(tiny, examples, tmp_path):
    X, y = suitei.read_columns(examples / "entities.train.txt")
    partial = [[None, *labels[1:]] for labels in y]
    (lexicon := tmp_path / "places.txt").write_text("Paris\nLondon\n")
    options = {"estimate": "bayes", "sampler_steps": 400, "c2": 0.1, "lexicon": [lexicon]}
    crf = suitei.CRF(encoder=tiny, **options).fit(X, partial)
    reopened = suitei.CRF.from_bytes(crf.to_bytes())
    assert reopened.predict_marginals(X[:3]) == crf.predict_marginals(X[:3])
    assert reopened.score(X, y) > 0.9


def test_nested_spans_and_calibration_encode_each_text_once(tiny, monkeypatch):
    def record(city, number):
        text = f"Room {number} of the Bank of {city} is shut."
        start, inner = text.index("Bank"), text.index(city)
        spans = [(start, inner + len(city), "ORG"), (inner, inner + len(city), "CITY")]
        return [text, {"entities": spans}]

    texts = []
    split = Session.split
    monkeypatch.setattr(
        Session, "split", lambda self, text: texts.append(text) or split(self, text)
    )
    records = [record(city, n) for n in range(6) for city in ("Oslo", "Rome", "Lima", "Bern")]
    tagger = suitei.Tagger.train(records, encoder=tiny)
    assert sorted(texts) == sorted(text.encode() for text, _ in records)
    assert tagger.crf.to_bytes().count(b'"WordPiece"') == 2  # The tokeniser's model and decoder.
    texts.clear()
    entities = found(tagger, record("Kyiv", 9)[0])
    assert [entity[:2] for entity in entities] == [("Bank of Kyiv", "ORG"), ("Kyiv", "CITY")]
    assert len(texts) == 1


def test_dask_workers_reach_the_same_optimum(tiny, examples):
    distributed = pytest.importorskip("distributed")
    bag = pytest.importorskip("dask.bag")
    cluster = pytest.importorskip("suitei.dask")
    X, y = suitei.read_columns(examples / "entities.train.txt")
    options = {"encoder": tiny, "c2": 1, "tolerance": 1e-4}
    alone = suitei.CRF(**options).fit(X, y)
    with distributed.Client(n_workers=2, processes=False, dashboard_address=None) as client:
        pairs = bag.from_sequence(zip(X, y, strict=True), npartitions=3)
        crf = cluster.fit_crf(client, suitei.CRF(**options), pairs)
        assert cluster.tag(crf, pairs.pluck(0)).compute() == crf.predict(X)
    assert crf.objective_ == pytest.approx(alone.objective_, rel=1e-3)


def test_encoding_stops_at_ctrl_c(tiny, monkeypatch):
    calls = []
    run = Session.run

    def interrupted(self, ids):
        calls.append(ids)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return run(self, ids)

    monkeypatch.setattr(Session, "run", interrupted)
    X = [["word", str(i)] for i in range(5000)]
    with pytest.raises(KeyboardInterrupt):
        suitei.CRF(encoder=tiny, threads=2).fit(X, [["O", "B-N"]] * len(X))
    assert len(calls) < 1000


def refusal_of(encoder, **options):
    with pytest.raises(suitei.Error) as caught:
        suitei.CRF(encoder=encoder, **options).fit([["a"]], [["O"]])
    return str(caught.value)


def test_a_repositorys_code_and_pickles_are_never_run(tiny, tmp_path):
    shutil.copytree(tiny, folder := tmp_path / "code")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    (folder / "config.json").write_text(json.dumps(own))
    assert "never runs" in refusal_of(folder)
    assert not (tmp_path / "ran").exists()

    shutil.copytree(tiny, folder := tmp_path / "pickle")
    (folder / "model.safetensors").unlink()
    torch.save(
        transformers.AutoModel.from_pretrained(tiny).state_dict(), folder / "pytorch_model.bin"
    )
    assert "opens no pickle" in refusal_of(folder)


def test_what_cannot_be_an_encoder_says_what_to_do(tiny, tmp_path, monkeypatch):
    assert "has 3 layers" in refusal_of(tiny, encoder_layer=4)
    assert "built-in features" in refusal_of(tiny, template="U:%x[0,0]\n")
    assert "save_pretrained" in refusal_of(tmp_path)
    shutil.copytree(tiny, tmp_path / "bare", ignore=shutil.ignore_patterns("tok*", "vocab*"))
    assert "tokeniser" in refusal_of(tmp_path / "bare")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "check the name" in refusal_of("FacebookAI/roberta-bass")
