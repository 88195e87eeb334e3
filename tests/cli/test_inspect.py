import pytest

CRFPP_MODEL = """version: 100
cost-factor: 1
maxid: 12
xsize: 1

名詞
P

U:%x[0,0]
B
B1:%x[0,0]

0 B
4 B1:は
8 U:x
10 U:東京

"""
WEIGHTS = [0, 0.5, -0.75, 0, 0, 3, 0, 0, 0, -4, 2, 0]


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m").write_text(CRFPP_MODEL + "".join(f"{weight}\n" for weight in WEIGHTS))
    return "m"


def test_lists_labels_and_the_weights_by_size(cli, model):
    summary = cli.json("inspect", model)
    assert (summary["kind"], summary["format"]) == ("crf", "crfpp_text")
    assert (summary["labels"], summary["features"]) == (["名詞", "P"], 5)
    assert [entry["weight"] for entry in summary["top_transitions"]] == [-0.75, 0.5]
    assert summary["top_features"] == [
        {"attribute": "U:x", "previous_label": None, "label": "P", "weight": -4},
        {"attribute": "B1:は", "previous_label": "名詞", "label": "P", "weight": 3},
        {"attribute": "U:東京", "previous_label": None, "label": "名詞", "weight": 2},
    ]


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        (["--top", 1], [-4]),
        (["--top", 0], [-4, 3, 2]),
        (["--label", "名詞"], [3, 2]),
        (["--match", "東"], [2]),
    ],
)
def test_filters(cli, model, flags, weights):
    features = cli.json("inspect", model, *flags)["top_features"]
    assert [entry["weight"] for entry in features] == weights


def test_columns_line_up_with_wide_characters(cli, model):
    assert cli("inspect", model).stdout.endswith(
        "attribute  label          weight\n"
        "U:x        P             -4.0000\n"
        "B1:は      P after 名詞  +3.0000\n"
        "U:東京     名詞          +2.0000\n"
    )


def test_control_characters_are_spelled_out(cli, tmp_path):
    (tmp_path / "train").write_text("A\ta\x1bb\nB\tc\n")
    cli("crf", "train", "train", "--format", "crfsuite", "-o", "m")
    assert "a\\x1Bb" in cli("inspect", "m").stdout
    assert cli.json("inspect", "m", "--match", "b")["top_features"][0]["attribute"] == "a\x1bb"


def test_a_bayes_model_has_credible_intervals(cli, examples):
    cli("crf", "train", examples / "ja-pos.test.txt", "--estimate", "bayes", "-o", "m")
    wide, narrow = (cli.json("inspect", "m", "--level", p)["top_features"] for p in (0.95, 0.5))
    for outer, inner in zip(wide, narrow, strict=True):
        assert outer["lower"] < inner["lower"] < inner["upper"] < outer["upper"]
        assert outer["lower"] < outer["weight"] < outer["upper"]
    assert "95% interval" in cli("inspect", "m").stdout


def test_refusals_name_their_cause(cli, model, tmp_path):
    assert "no label 'Q'" in cli("inspect", model, "--label", "Q", status=2).stderr
    assert "between 0 and 1" in cli("inspect", model, "--level", 95, status=2).stderr
    (tmp_path / "text").write_text("a B\n")
    assert "not a model" in cli("inspect", "text", status=1).stderr
