"""`crf tune`, against separate runs of `crf train` and `crf eval`."""

import pytest


@pytest.fixture
def data(examples):
    return examples / "entities.train.txt"


@pytest.fixture
def dev(examples):
    return examples / "entities.test.txt"


def test_trials_score_as_separate_fits_do(cli, data, dev):
    flags = ["--c1", "0,0.2", "--c2", "0.1, 1", "--c2", 0.3, "--tolerance", 1e-10]
    result = cli.json("crf", "tune", data, "--dev", dev, "-o", "tuned", *flags)
    assert len(result["trials"]) == 6
    for trial in result["trials"]:
        cli("crf", "train", data, "-o", "model", "--c1", trial["c1"], "--c2", trial["c2"])
        scores = cli.json("crf", "eval", "model", dev)
        for key in ("log_loss", "token_accuracy", "entity_f1"):
            assert trial[key] == pytest.approx(scores[key], rel=2e-3)


def test_leave_one_out_pools_the_tokens_of_all_folds(cli, data, tmp_path):
    sentences = data.read_text().split("\n\n")[:4]
    (tmp_path / "all").write_text("\n\n".join(sentences))
    flags = ["--c1", 0, "--c2", 0.5, "--tolerance", 1e-10]
    result = cli.json("crf", "tune", "all", "-o", "tuned", "--folds", 4, *flags)
    right = tokens = 0
    for i, sentence in enumerate(sentences):
        (tmp_path / "rest").write_text("\n\n".join(sentences[:i] + sentences[i + 1 :]))
        (tmp_path / "one").write_text(sentence)
        cli("crf", "train", "rest", "-o", "model", *flags)
        scores = cli.json("crf", "eval", "model", "one")
        right += scores["token_accuracy"] * scores["tokens"]
        tokens += scores["tokens"]
    assert result["best"]["token_accuracy"] == pytest.approx(right / tokens)


def test_search_is_as_good_as_a_grid(cli, data):
    result = cli.json("crf", "tune", data, "-o", "tuned")
    assert result["best"]["log_loss"] == min(trial["log_loss"] for trial in result["trials"])
    grid = cli.json("crf", "tune", data, "-o", "tuned", "--c1", 0, "--c2", "0.003,0.01,0.03,0.1,1")
    assert result["best"]["log_loss"] <= 1.01 * grid["best"]["log_loss"]


@pytest.mark.parametrize(
    ("metric", "key"), [("accuracy", "token_accuracy"), ("entity-f1", "entity_f1")]
)
def test_log_loss_decides_among_the_trials_with_about_the_fewest_errors(cli, data, metric, key):
    labels = [line.split()[-1] for line in data.read_text().split("\n") if line]
    items = len(labels) if metric == "accuracy" else sum(y.startswith("B-") for y in labels)
    result = cli.json("crf", "tune", data, "-o", "tuned", "--metric", metric, "--folds", 3)
    top = max(trial[key] for trial in result["trials"])
    bound = top - (top * (1 - top) / items) ** 0.5 / 2
    close = [trial for trial in result["trials"] if trial[key] >= bound]
    assert result["best"] == min(close, key=lambda trial: trial["log_loss"])


@pytest.mark.parametrize("hold_out", [False, True])
def test_the_last_fit_learns_from_all_the_data(cli, data, examples, hold_out):
    # Its labels are new, and numbered otherwise.
    dev = examples / "ja-pos.test.txt"
    flags = ["--hold-out-dev"] if hold_out else []
    result = cli.json("crf", "tune", data, "--dev", dev, "-o", "tuned", *flags)
    files = [data] if hold_out else [data, dev]
    plain = cli.json(
        "crf", "train", *files, "-o", "model", "--c1", result["c1"], "--c2", result["c2"]
    )
    assert result["features"] == plain["features"]
    assert result["objective"] == pytest.approx(plain["objective"], rel=1e-4)


def test_can_end_with_a_bayes_fit(cli, data, dev):
    result = cli.json("crf", "tune", data, "--dev", dev, "-o", "tuned", "--estimate", "bayes")
    assert result["stop_reason"] == "sampled"
    assert {trial["c1"] for trial in result["trials"]} == {0}


def test_the_table_marks_the_best_trial(cli, data):
    lines = cli("crf", "tune", data, "-o", "tuned", "--c1", 0, "--c2", "0.1,100").stdout.split("\n")
    assert [line.split()[:2] for line in lines if line.endswith("best")] == [["0", "0.1"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--folds", 1], "into 1 folds"),
        (["--folds", 81], "distinct sequences into 81 folds"),
        (["--c2", "0.1,x"], "--c2"),
        (["--c2", "nan"], "c2 must be"),
        (["--c1", "0.1", "--estimate", "bayes"], "Gaussian prior"),
        (["--hold-out-dev"], "--hold-out-dev"),
        (["--metric", "entity-f1"], "mark no entities"),
    ],
)
def test_refuses_wrong_usage(cli, examples, tmp_path, flags, message):
    data = examples / "ja-pos.train.txt"
    assert message in cli("crf", "tune", data, "-o", "tuned", *flags, status=2).stderr
    assert not (tmp_path / "tuned").exists()
