"""Annotated text in, character ranges out."""

import gzip
import html
import json
import math
import random

import pytest

TEXT = "😀😀 We had the ramen in New York."
SPANS = [(14, 19, "DISH"), (23, 31, "CITY")]
OBJECTS = [{"start": start, "end": end, "label": label} for start, end, label in SPANS]
UTF16 = [[start + 2, end + 2, label] for start, end, label in SPANS]


def task(*annotations):
    return {"id": 1, "data": {"review": TEXT}, "annotations": list(annotations)}


def annotation(spans, **more):
    values = [{"start": s, "end": e, "text": TEXT[s:e], "labels": [kind]} for s, e, kind in spans]
    results = [{"type": "labels", "value": value} for value in values]
    return {"result": [*results, {"type": "choices", "value": {"choices": ["good"]}}], **more}


SHAPES = {
    "prodigy": {"text": TEXT, "spans": OBJECTS, "answer": "accept", "label": "FOOD"},
    "doccano": {"text": TEXT, "label": UTF16},
    "doccano's shape in code points": {"text": TEXT, "label": SPANS},
    "doccano with relations": {
        "text": TEXT,
        "entities": [{"start_offset": s, "end_offset": e, "label": x} for s, e, x in UTF16],
    },
    "label studio": task(annotation(SPANS), annotation(SPANS[:1], was_cancelled=True)),
    "ground truth": task(annotation(SPANS, ground_truth=True), annotation([])),
    "json-min with its own tag": {
        "text": TEXT,
        "ner": [{"start": s, "end": e, "labels": [kind]} for s, e, kind in SPANS],
    },
    "spacy": [TEXT, {"entities": SPANS}],
    "named spans": {
        "text": TEXT,
        "entities": [{"name": TEXT[s:e], "span": [s, e], "type": kind} for s, e, kind in SPANS],
    },
}


def write(cli, name, *records):
    (cli.directory / name).write_text("".join(json.dumps(r) + "\n" for r in records), "utf-8")
    return name


def lines(result):
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def ranges(record):
    return [(e["start_char"], e["end_char"], e["type"]) for e in record["entities"]]


@pytest.fixture
def model(cli, examples):
    cli("crf", "train", examples / "reviews.jsonl", "-o", "m.suitei")
    return "m.suitei"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("layout", ["lines", "array"])
def test_every_tool_s_export_gives_the_same_model(cli, shape, layout):
    cli("crf", "train", write(cli, "plain.jsonl", *[SHAPES["prodigy"]] * 2), "-o", "plain.suitei")
    records = [SHAPES[shape]] * 2
    name = write(cli, "a.JSONL", *records)
    if layout == "array":
        text = "\ufeff" + json.dumps(records, indent=1, ensure_ascii=False).replace("\n", "\r\n")
        (cli.directory / (name := "a.json.gz")).write_bytes(gzip.compress(text.encode()))
    cli("crf", "train", name, "-o", "a.suitei")
    assert (cli.directory / "a.suitei").read_bytes() == (
        cli.directory / "plain.suitei"
    ).read_bytes()
    assert ranges(cli.json("crf", "tag", "a.suitei", input=TEXT)) == SPANS


def test_hugging_face_tags_are_names_or_numbers(cli):
    words = ["I", "love", "New", "York"]
    write(cli, "n.jsonl", {"tokens": words, "ner_tags": [0, 0, 1, 2]})
    write(cli, "s.jsonl", {"tokens": words, "ner_tags": ["O", "O", "B-LOC", "I-LOC"]})
    assert cli.json("crf", "train", "n.jsonl", "-o", "m")["warning_codes"] == ["numeric_tags"]
    cli("crf", "train", "n.jsonl", "-o", "m", "--label-names", "O,B-LOC,I-LOC")
    assert [cli.json("crf", "eval", "m", n)["entity_f1"] for n in ("n.jsonl", "s.jsonl")] == [1, 1]
    assert ranges(cli.json("crf", "tag", "m", input="I love New York")) == [(7, 15, "LOC")]


@pytest.mark.parametrize("line_end_counts", [2, 1])
def test_brat_offsets_may_count_a_crlf_either_way(cli, line_end_counts):
    (cli.directory / "brat").mkdir()
    (cli.directory / "brat/a.txt").write_bytes(b"Title\r\nWe saw New\r\nYork today.\r\n")
    start, second = 12 + line_end_counts, 15 + 2 * line_end_counts
    (cli.directory / "brat/a.ann").write_text(
        f"T1\tCITY {start} {start + 3};{second} {second + 4}\tNew York\n#1\tNote T1\tbig\n"
    )
    assert cli.json("crf", "train", "brat", "-o", "m")["warnings"] == []
    assert cli.json("crf", "eval", "m", "brat/a.ann")["entity_f1"] == 1
    assert [e["text"] for e in cli.json("crf", "tag", "m", "brat")["entities"]] == ["New\r\nYork"]


def test_awkward_spans_are_mended_counted_and_shown_by_line(cli):
    text = "Bank of Japan sells iPhones"
    records = [
        {"text": text, "spans": [[0, 13, "ORG"], [8, 13, "LOC"]]},
        {"text": text, "spans": [[0, 14, "ORG"]]},
        {"text": text, "spans": [[0, 13, "ORG"], [20, 26, "PRODUCT"]]},
        {"text": text, "spans": [], "answer": "reject"},
    ]
    result = cli.json("crf", "train", write(cli, "a.jsonl", *records), "-o", "m")
    found = dict(zip(result["warning_codes"], result["warnings"], strict=True))
    assert set(found) == {"span_spaces", "skipped_records"}
    assert found["span_spaces"].endswith(": 1\n  a.jsonl:2: 'Bank of Japan '")
    assert found["skipped_records"].endswith(": 1\n  a.jsonl:4")
    # Scoring is against the file's own ranges, which no labelling of these tokens can match.
    whole_word = {"text": text, "spans": [[0, 13, "ORG"], [20, 27, "PRODUCT"]]}
    cli("crf", "train", write(cli, "b.jsonl", whole_word), "-o", "m")
    scores = cli.json("crf", "eval", "m", write(cli, "c.jsonl", records[0], records[2]))
    assert (scores["entity_precision"], scores["entity_recall"]) == (0.5, 0.5)
    errors = {kind: counts["all"] for kind, counts in scores["entity_errors"].items()}
    assert errors == {"missed": 1, "spurious": 1, "boundary": 1, "type": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"text": "a", "spans": []}\n{"text": "a", "label": [[0, 9, "X"]]}',
            "a.jsonl:2: the X span",
        ),
        ('\n{"text": "a",\n "spans": [,]}', "a.jsonl:3: this is not JSON"),
        ('{"text": "a", "label": [[-1, 1, "X"]]}', "a span needs a start and an end"),
        ('{"body": "a", "spans": []}', "no text under 'text'"),
        ('{"text": "a"}', "no record is annotated"),
        ('[{"text": "a", "spans": []}', "never closed"),
        ('{"text": "a\nb"}', "a.jsonl:1: the line ends inside a string"),
        ('{"a": ' + "[" * 200, "nests more than 100 deep"),
        ('{"tokens": ["a"], "ner_tags": []}', "found 1 tokens but 0"),
        ("a\tO\n", "expected a JSON record"),
    ],
)
def test_a_bad_record_is_refused_by_line(cli, text, message):
    (cli.directory / "a.jsonl").write_text(text)
    assert message in cli("crf", "train", "a.jsonl", "-o", "m", status=1).stderr


def test_offsets_slice_any_text_and_each_line_gets_one_answer(cli, model):
    rng = random.Random(1)
    parts = [
        "We had the ",
        "ramen",
        " in ",
        "Paris",
        "👨‍👩‍👧",
        "e\u0301",
        "ｶﾞ",
        "東京",
        "\t",
        " ",
        "ﬁ",
        "’s",
        '"',
        "\u200b",
    ]
    texts = ["".join(rng.choices(parts, k=size)) for size in [0, 5000, *range(60)]]
    (cli.directory / "t.txt").write_bytes("\r\n".join(texts).encode())
    records = lines(cli("crf", "tag", model, "t.txt", "--json"))
    assert [(r["line"], r["text"]) for r in records] == list(enumerate(texts, 1))
    assert sum(len(record["entities"]) for record in records) > 50
    for text, record in zip(texts, records, strict=True):
        assert [text[start:end] for start, end in record["offsets"]] == record["tokens"]
        assert len(record["labels"]) == len(record["confidence"]) == len(record["tokens"])
        for entity in record["entities"]:
            assert text[entity["start_char"] : entity["end_char"]] == entity["text"]
            assert record["offsets"][entity["begin"]][0] == entity["start_char"]


def test_a_long_document_has_one_nbest_list_and_only_the_user_s_labels(cli, model):
    record = cli.json(
        "crf", "tag", model, "--nbest", 5, "--marginals", input="We had pho in Rome today. " * 400
    )
    scores = [path["log_probability"] for path in record["nbest"]]
    assert scores == sorted(scores, reverse=True)
    assert len({tuple(path["labels"]) for path in record["nbest"]}) == 5
    assert record["nbest"][0]["labels"] == record["labels"]
    assert set(record["marginals"][0]) == {"O", "B-DISH", "I-DISH", "B-CITY", "I-CITY"}
    assert all(math.isclose(sum(row.values()), 1) for row in record["marginals"])


@pytest.mark.parametrize("form", ["spans", "doccano", "label-studio", "json"])
def test_what_is_written_is_read_back(cli, model, form):
    write(cli, "in.jsonl", {"text": TEXT, "meta": {"id": 7}})
    output = cli("crf", "tag", model, "in.jsonl", "--output-format", form).stdout
    assert ('"meta":{"id":7}' in output) == (form != "json")
    if form == "doccano":
        assert json.loads(output)["label"] == UTF16
    (cli.directory / "out.json").write_text(output.replace("predictions", "annotations"), "utf-8")
    scores = cli.json("crf", "eval", model, "out.json")
    assert (scores["entity_f1"], scores["entities"]["CITY"]["gold"]) == (1, 1)


@pytest.mark.parametrize(("field", "column"), [("upos", 3), ("xpos", 4), ("feats", 5)])
def test_conllu_output_fills_the_label_s_own_field(cli, field, column):
    rows = [
        ["# text = They're in"],
        ["1-2", "They're", *"________"],
        ["1", "They", "they", "PRON", "PRP", "Case=Nom|Number=Plur", "3", "nsubj", "_", "_"],
        ["2", "'re", "be", "AUX", "VBP", "Mood=Ind", "3", "cop", "_", "_"],
        ["3", "in", "in", "ADV", "RB", "_", "0", "root", "_", "SpaceAfter=No"],
    ]
    gold = "".join("\t".join(row) + "\n" for row in rows) + "\n"
    (cli.directory / "a.conllu").write_text(gold)
    cli("crf", "train", "a.conllu", "-o", "m", "--label-field", field)
    for row in rows[2:]:
        row[column] = "_"
    (cli.directory / "b.conllu").write_text("".join("\t".join(row) + "\n" for row in rows))
    assert cli("crf", "tag", "m", "b.conllu", "--output-format", "conllu").stdout == gold
    made = cli(
        "crf", "tag", "m", "--format", "text", "--output-format", "conllu", input="They're in"
    ).stdout
    assert made.startswith("# sent_id = 1\n# text = They're in\n1\tThey\t")
    (cli.directory / "c.conllu").write_text(made)
    assert cli.json("crf", "eval", "m", "c.conllu")["token_accuracy"] == 1


def test_an_entity_over_characters_has_no_spaces(cli):
    labels = ["B-ORG", *["I-ORG"] * 5, "O"]
    (cli.directory / "a.txt").write_text(
        "".join(f"{c}\t{y}\n" for c, y in zip("NTTドコモだ", labels, strict=True)), "utf-8"
    )
    cli("crf", "train", "a.txt", "-o", "m")
    assert cli.json("crf", "tag", "m", "a.txt")["entities"][0]["text"] == "NTTドコモ"


def test_the_recall_bias_changes_choices_and_no_probability(cli, model):
    text = "Is the gumbo from Houston any good? They like Toronto poutine."
    low, plain, high = (
        cli.json("crf", "tag", model, "--marginals", "--recall-bias", bias, input=text)
        for bias in (-30, 0, 8)
    )
    assert 0 == len(low["entities"]) <= len(plain["entities"]) < len(high["entities"])
    assert low["marginals"] == plain["marginals"] == high["marginals"]


def test_tune_keeps_the_recall_bias_that_it_chose(cli, examples):
    data = examples / "reviews.jsonl"
    bias = cli.json("crf", "tune", data, "-o", "m", "--c1", 0, "--c2", 10, "--metric", "entity-f1")[
        "recall_bias"
    ]
    assert bias > 0, "so strong a prior finds too few entities"
    default, same, none = (
        cli.json("crf", "eval", "m", data, *flags)["entity_recall"]
        for flags in ([], ["--recall-bias", bias], ["--recall-bias", 0])
    )
    assert default == same > none


def test_audit_finds_a_planted_slip_by_line(cli):
    sentences = [f"we\tO\nsaw\tO\nParis\tB-LOC\nday{n}\tO\n\n" for n in range(20)]
    sentences[7] = "# id = 7\n" + sentences[7].replace("B-LOC", "O").replace("day7", "<b>")
    (cli.directory / "a.txt").write_text("".join(sentences))
    first = cli.json("crf", "audit", "a.txt", "--report", "a.html")["doubts"][0]
    assert [first[key] for key in ("file", "line", "text", "given", "suggested")] == [
        "a.txt",
        39,
        "Paris",
        ["O"],
        ["B-LOC"],
    ]
    assert "we saw [Paris] <b>" in cli("crf", "audit", "a.txt").stdout
    page = (cli.directory / "a.html").read_text("utf-8")
    assert "Paris</span> <b>" in html.unescape(page)
    assert "Paris</span> <b>" not in page


def test_the_report_sorts_errors_and_shows_them_in_their_text(cli, model):
    text = "We had the ramen in Sapporo <3"
    write(cli, "a.jsonl", {"text": text, "label": [[11, 16, "CITY"], [28, 30, "DISH"]]})
    errors = cli.json("crf", "eval", model, "a.jsonl", "--report", "r.html")["entity_errors"]
    assert (errors["type"]["seen"], errors["spurious"]["seen"], errors["missed"]["unseen"]) == (
        1,
        1,
        1,
    )
    page = (cli.directory / "r.html").read_text("utf-8")
    assert '<span class="gold found">ramen</span>' in page
    assert "<3" not in page
    assert "<3</span>" in html.unescape(page)


@pytest.mark.parametrize(
    "span",
    [
        {"start": 3.0, "end": 8.0, "label": "CITÉ"},
        {"start": "3", "end": "8", "label": " CITÉ "},
        [3.0, "8", "CITE\u0301"],
    ],
)
def test_a_span_that_went_through_a_table_is_the_same(cli, span):
    def trained(span):
        (cli.directory / "a.jsonl").write_text(json.dumps({"text": "To Paris", "spans": [span]}))
        cli("crf", "train", "a.jsonl", "-o", "m")
        return (cli.directory / "m").read_bytes()

    assert trained(span) == trained({"start": 3, "end": 8, "label": "CITÉ"})


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("shift", "city"), [(0, "東京"), (1, "は東")])
def test_the_rest_of_the_file_settles_what_offsets_count(cli, order, shift, city):
    clear = {"text": "😋 I love Kyoto a lot", "label": [[9 + shift, 14 + shift, "CITY"]]}
    tied = {"text": "😋寿司は東京", "label": [[4, 6, "CITY"]]}
    name = write(cli, "a.jsonl", *[clear, tied][::order] * 3)
    assert cli.json("crf", "train", name, "-o", "m")["warnings"] == []
    assert [e["text"] for e in cli.json("crf", "tag", "m", input=tied["text"])["entities"]] == [
        city
    ]


def test_a_file_that_counts_bytes_keeps_to_them_in_a_tie(cli):
    clear = {"text": "寿司は東京", "label": [[9, 15, "CITY"]]}
    tied = {"text": "東京の寿司はおいしい", "label": [[0, 6, "CITY"]]}
    cli("crf", "train", write(cli, "a.jsonl", *[clear, tied] * 3), "-o", "m")
    assert ranges(cli.json("crf", "tag", "m", input=tied["text"])) == [(0, 2, "CITY")]


def test_a_task_keeps_its_own_keys(cli, model):
    old = {"annotations": [annotation(SPANS)], "predictions": [annotation(SPANS)]}
    first = {"id": 3, "meta": {"k": 1}, "data": {"text": TEXT}}
    second = {"id": 4, "meta": {}, "data": {"text": TEXT, "id": "mine"}}
    name = write(cli, "a.jsonl", first | old, second)
    output = cli("crf", "tag", model, name, "--output-format", "label-studio").stdout
    assert output.count('"predictions"') == 2
    for found, given in zip(json.loads(output), [first, second], strict=True):
        assert found == given | {"predictions": found["predictions"]}
    result = cli("crf", "tag", model, name, "--output-format", "spans")
    assert [(r["id"], r["meta"], len(r)) for r in lines(result)] == [
        (3, {"k": 1}, 4),
        ("mine", {}, 4),
    ]
    assert result.stdout.count('"id"') == 2


def test_a_brat_text_without_annotations_is_counted(cli):
    (cli.directory / "brat").mkdir()
    for name, text in {"a.txt": "To Paris", "a.ann": "T1\tCITY 3 8\tParis", "b.txt": "Hi"}.items():
        (cli.directory / "brat" / name).write_text(text)
    assert cli.json("crf", "train", "brat", "-o", "m")["warnings"] == [
        "texts left out because they have no .ann file: 1\n  brat/b.txt:1"
    ]
    assert cli("crf", "tag", "m", "brat").stderr == ""


def test_an_entity_type_is_one_item_of_misc(cli):
    cli("crf", "train", write(cli, "a.jsonl", ["To Paris", [[3, 8, "A|B=c"]]]), "-o", "m")
    output = cli("crf", "tag", "m", "--output-format", "conllu", input="To Paris").stdout
    assert output.endswith("\tNER=B-A_B_c\n\n")


@pytest.mark.parametrize(
    ("comment", "text"),
    [
        ("# text = Hello,  don't du!\n", "Hello, don't de le!"),
        ("# text = Hello,  don't de le !\n# text_en = Hi\n", "Hello,  don't de le !"),
        ("", "Hello, don't de le!"),
    ],
)
def test_conllu_input_keeps_its_text(cli, comment, text):
    rows = ["1 Hello No", "2 ,", "3-4 don't", "3 do", "4 n't", "5-6 du No", "5 de", "6 le", "7 !"]
    fields = [row.split() for row in rows]
    (cli.directory / "a.conllu").write_text(
        comment
        + "".join(
            "\t".join([number, form, "_", "X", *"_____", "SpaceAfter=No" if glued else "_"]) + "\n"
            for number, form, *glued in fields
        )
    )
    cli("crf", "train", "a.conllu", "-o", "m")
    (record,) = lines(cli("crf", "tag", "m", "a.conllu", "--output-format", "spans"))
    assert record["text"] == text
    words = [form for number, form, *_ in fields if "-" not in number]
    assert [text[span["start"] : span["end"]] for span in record["spans"]] == words
