import json
import math
from html.parser import HTMLParser

import pytest


@pytest.fixture
def model(cli, examples):
    cli("crf", "train", examples / "entities.train.txt", "-o", "m")
    return "m"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data.strip())


def spans(labels):
    found = []
    for t, label in enumerate(labels):
        if label[0] == "I" and t > 0 and labels[t - 1][2:] == label[2:]:
            found[-1][2] += 1
        elif label != "O":
            found.append([label[2:], t, t + 1])
    return set(map(tuple, found))


def test_scores_equal_those_recomputed_from_the_tagged_text(cli, model, examples):
    data = examples / "entities.test.txt"
    gold = [
        [line.split("\t")[-1] for line in block.splitlines()]
        for block in data.read_text().strip().split("\n\n")
    ]
    output = cli("crf", "tag", model, data, "--json", "--marginals").stdout
    pairs = list(zip(gold, map(json.loads, output.splitlines()), strict=True))
    tokens = [t for g, r in pairs for t in zip(g, r["labels"], r["marginals"], strict=True)]
    entities = [(spans(labels), spans(record["labels"])) for labels, record in pairs]
    tops = sorted(
        ((max(row.values()), max(row, key=row.get) == label) for label, _, row in tokens),
        key=lambda top: top[0],
    )
    gaps = 0
    for bins_left in range(15, 0, -1):
        size = math.ceil(len(tops) / bins_left)
        gaps += abs(sum(confidence - right for confidence, right in tops[:size]))
        del tops[:size]
    expected = {
        "tokens": len(tokens),
        "token_accuracy": sum(label == guess for label, guess, _ in tokens) / len(tokens),
        "sequence_accuracy": sum(labels == r["labels"] for labels, r in pairs) / len(pairs),
        "entity_f1": sum(2 * len(a & b) for a, b in entities)
        / sum(len(a) + len(b) for a, b in entities),
        "log_loss": -sum(math.log(row[label]) for label, _, row in tokens) / len(tokens),
        "calibration_error": gaps / len(tokens),
    }
    scores = cli.json("crf", "eval", model, data)
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert f"{expected['entity_f1']:.2%}" in cli("crf", "eval", model, data).stdout


def test_a_gold_label_that_the_model_lacks_is_an_error_and_the_rest_still_count(cli, model):
    result = cli("crf", "eval", model, "-", "--json", input="the\tNEW\nof\tO\nthe\tO\n")
    scores = json.loads(result.stdout)
    assert (scores["tokens"], scores["token_accuracy"]) == (3, pytest.approx(2 / 3))
    assert scores["labels"]["NEW"]["gold"] == 1
    assert "such as 'NEW'" in result.stderr


def test_data_without_labels_is_refused(cli, model):
    assert "no labelled token" in cli("crf", "eval", model, "-", input="", status=1).stderr
    assert "label" in cli("crf", "eval", model, "-", input="the\nend\n", status=1).stderr


def test_the_report_is_self_contained_and_shows_japanese(cli, examples, tmp_path):
    cli("crf", "train", examples / "ja-pos.train.txt", "-o", "m")
    scores = cli.json("crf", "eval", "m", examples / "ja-pos.test.txt", "--report", "page.html")
    assert scores["entity_f1"] is None
    page = Page(tmp_path / "page.html")
    assert {"名詞", "Confusion matrix", "Reliability", "Most confident mistakes"} <= set(page.texts)
    assert f"{scores['token_accuracy']:.2%}" in page.texts
    assert {"svg", "mark"} <= page.tags
    assert not {"src", "href"} & page.attributes


def test_text_stays_text_in_the_report(cli, model, tmp_path):
    word, label, name = "<script>x</script>", '"><img/src=x>', "<i>&.txt"
    (tmp_path / name).write_text(f"{word}\t{label}\n")
    cli("crf", "eval", model, name, "--report", "page.html")
    page = Page(tmp_path / "page.html")
    assert {word, label, f"m on {name}"} <= set(page.texts)
    assert not {"script", "img", "i"} & page.tags


def test_a_report_that_cannot_or_must_not_be_written_is_refused(cli, model, tmp_path):
    (tmp_path / "data").write_text("the\tO\n")
    assert "cannot" in cli("crf", "eval", model, "data", "--report", "no/page", status=1).stderr
    assert "overwrite" in cli("crf", "eval", model, "data", "--report", "data", status=2).stderr
    assert (tmp_path / "data").read_text() == "the\tO\n"
