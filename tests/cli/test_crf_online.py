"""The online trainers against CRFsuite's."""

import random

import pytest

pycrfsuite = pytest.importorskip("pycrfsuite")

PEER_NAMES = {"sgd": "l2sgd", "perceptron": "ap", "passive-aggressive": "pa", "arow": "arow"}


def make_sequences(count, length, seed):
    """Real values keep paths from tying, which rounding would decide."""
    rng = random.Random(seed)
    sequences = []
    for _ in range(count):
        labels = [rng.randrange(3) for _ in range(length)]
        items = [
            {f"w{(4 * y + rng.randrange(6)) % 12}": 1 + rng.random(), f"v{y % 2}": rng.random()}
            for y in labels
        ]
        sequences.append((items, [f"L{y}" for y in labels]))
    return sequences


def write(path, sequences):
    with path.open("w") as out:
        for items, labels in sequences:
            for item, label in zip(items, labels, strict=True):
                print(label, *(f"{k}:{v!r}" for k, v in item.items()), sep="\t", file=out)
            print(file=out)
    return path


def train_peer(path, sequences, algorithm, **parameters):
    trainer = pycrfsuite.Trainer(PEER_NAMES[algorithm], parameters, verbose=False)
    for items, labels in sequences:
        trainer.append(items, labels)
    trainer.train(str(path))
    return trainer.logparser.last_iteration


def weights_of(path):
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    info = tagger.info()
    return {key: w for key, w in (info.state_features | info.transitions).items() if abs(w) > 1e-5}


@pytest.mark.parametrize(
    ("algorithm", "flags", "parameters"),
    [
        ("perceptron", [], {}),
        ("passive-aggressive", [], {}),
        ("passive-aggressive", ["--pa-type", 0], {"type": 0}),
        ("passive-aggressive", ["--pa-type", 2, "--pa-c", 0.1], {"type": 2, "c": 0.1}),
        ("arow", ["--arow-variance", 0.5, "--arow-gamma", 3], {"variance": 0.5, "gamma": 3}),
    ],
)
def test_weights_equal_crfsuites_where_the_order_cannot_matter(
    cli, tmp_path, algorithm, flags, parameters
):
    sequences = make_sequences(1, 30, seed=1) * 3
    train_peer(tmp_path / "peer", sequences, algorithm, max_iterations=4, **parameters)
    options = ["--format", "crfsuite", "--algorithm", algorithm, "--max-iterations", 4, *flags]
    cli("crf", "train", write(tmp_path / "train", sequences), "-o", "model", *options)
    cli("convert", "model", "ours", "--to", "crfsuite")
    expected = weights_of(tmp_path / "peer")
    assert len(expected) > 10
    assert weights_of(tmp_path / "ours") == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("algorithm", ["sgd", "perceptron", "passive-aggressive"])
def test_as_accurate_as_crfsuite_on_shuffled_data(cli, tmp_path, algorithm):
    sequences = make_sequences(200, 8, seed=2)
    train_peer(tmp_path / "peer", sequences, algorithm)
    options = ["--format", "crfsuite", "--algorithm", algorithm]
    cli("crf", "train", write(tmp_path / "train", sequences), "-o", "ours", *options)
    test = write(tmp_path / "test", make_sequences(200, 8, seed=3))
    ours, peer = (
        cli.json("crf", "eval", model, test, "--format", "crfsuite")["token_accuracy"]
        for model in ("ours", "peer")
    )
    assert ours == pytest.approx(peer, abs=0.02)
    assert ours > 0.8


def test_sgd_ends_near_the_optimum(cli, examples):
    train = ["crf", "train", examples / "entities.train.txt", "-o", "model"]
    result = cli.json(*train, "--algorithm", "sgd")
    assert result["stop_reason"] == "converged"
    assert result["objective"] == pytest.approx(cli.json(*train)["objective"], rel=0.01)
