"""Entities as people mark them: across lines, inside words, nested, repeated and listed."""

import gzip
import json
import math
import random
import re
import shutil
import textwrap

import pytest

import suitei

FIRST = ["Ada", "Omar", "Mira", "John", "Mary", "Peter", "Yuki", "Lena", "Ravi", "Nora"]
LAST = ["King", "Smith", "Brown", "Jones", "Sato", "Weber", "Rao", "Costa", "Novak", "Berg"]
CITIES = ["Oslo", "Lima", "Kyoto", "Perth", "Cairo", "Quito"]


def record(marked):
    """From text with spans written as [TYPE text], which may nest."""
    text, spans, opened = "", [], []
    for part in re.split(r"(\[[A-Z]+ |\])", marked):
        if part.startswith("["):
            opened.append((len(text), part[1:-1]))
        elif part == "]":
            start, label = opened.pop()
            spans.append([start, len(text), label])
        else:
            text += part
    return {"text": text, "spans": spans}


def write(cli, name, records):
    (cli.directory / name).write_text("".join(json.dumps(r) + "\n" for r in records))
    return name


def found(tagger, text):
    return [(entity.text, entity.type) for entity in tagger(text).entities]


def person(rng):
    return f"{rng.choice(FIRST)} {rng.choice(LAST)}"


def made_up(rng):
    return "".join(rng.choice("bdgklmnprstvz") + rng.choice("aeiou") for _ in range(3))


@pytest.fixture(scope="module")
def prose():
    """Trained on a sentence to a line, so that a full stop comes before every line break."""
    rng = random.Random(0)
    forms = [
        "We met [PER {}] in [LOC {}].",
        "[PER {}] left [LOC {}] today.",
        "Then [PER Prof. {}] of [ORG Yahoo! Japan] spoke in [LOC {}].",
        "Present: [PER {}] and others from [LOC {}].",
    ]
    lines = [rng.choice(forms).format(person(rng), rng.choice(CITIES)) for _ in range(120)]
    return suitei.Tagger.train([record("\n".join(lines[i : i + 4])) for i in range(0, 120, 4)])


def test_names_on_lines_of_their_own_are_apart(prose):
    names = ["John Smith", "Mary Brown", "Peter Jones"]
    assert prose.parse("\n".join(["Present:", *names])) == {"PER": names}


@pytest.mark.parametrize("width", range(36, 60, 3))
def test_wrapping_changes_no_entity(prose, width):
    rng = random.Random(width)
    text = " ".join(f"We met {person(rng)} in {rng.choice(CITIES)}." for _ in range(20))
    wrapped = prose(textwrap.fill(text, width)).entities
    assert [e[1:4] for e in wrapped] == [e[1:4] for e in prose(text).entities]


def test_a_line_break_alone_can_part_two_fields():
    rng = random.Random(1)

    def words():
        return " ".join(rng.choices(FIRST + LAST, k=rng.randint(1, 3)))

    records = [record(f"[NAME {words()}]\n[COMPANY {words()}]") for _ in range(200)]
    assert suitei.Tagger.train(records[:100]).evaluate(records[100:]).entity_f1 == 1


def test_a_space_alone_can_decide():
    rng = random.Random(2)
    pairs = [(made_up(rng), made_up(rng)) for _ in range(200)]
    records = [
        record(f"see [X {a}-{b}] now" if i % 2 else f"see {a} - {b} now")
        for i, (a, b) in enumerate(pairs)
    ]
    assert suitei.Tagger.train(records[:180]).evaluate(records[180:]).entity_f1 == 1


@pytest.mark.parametrize("template", [None, "U0:%x[0,0]\nU1:%x[1,0]\nU2:%x[-1,0]\nB\n"])
def test_spans_inside_words_are_learnt_and_found_in_new_words(template):
    records = [record(f"[QTY {n}][UNIT g] [NAME flour]") for n in (200, 50, 125, 10)]
    records += [record(f"run [REPS {n}]x[LENGTH {n}00m]") for n in (2, 3, 4, 6)]
    records += [record(f"at [LOC {city}]ssa today") for city in CITIES]
    trained = suitei.Tagger.train(records, template=template, c2=0.01)
    tagger = suitei.Tagger(suitei.CRF.from_bytes(trained.crf.to_bytes()))
    assert tagger.parse("375g flour") == {"QTY": ["375"], "UNIT": ["g"], "NAME": ["flour"]}
    assert tagger.parse("run 8x400m") == {"REPS": ["8"], "LENGTH": ["400m"]}
    assert tagger.parse("at Turkussa today") == {"LOC": ["Turku"]}
    assert tagger("the vessa").tokens == ["the", "vessa"]


@pytest.mark.parametrize("cut", [4096, 16384])
def test_a_name_is_whole_wherever_it_stands_in_a_long_document(prose, cut):
    filler = "and others " * (cut // 11 + 1)
    for before in range(cut - 60, cut, 6):
        text = (
            filler[:before].rstrip(" ")
            + " . Then Prof. Ada King of Yahoo! Japan spoke "
            + filler[:900]
        )
        assert found(prose, text) == [("Prof. Ada King", "PER"), ("Yahoo! Japan", "ORG")]


def test_training_cuts_no_span_in_two():
    marked = "so " * 1362 + "[PER Prof. Ada King] left " + "so " * 400
    assert found(suitei.Tagger.train([record(marked)], tolerance=0.01), record(marked)["text"]) == [
        ("Prof. Ada King", "PER")
    ]


def test_a_name_that_is_sure_in_one_place_is_found_in_another(cli):
    rng = random.Random(3)
    records = [record(f"We wrote to [PER {made_up(rng).title()}] today.") for _ in range(40)]
    records += [record(f"They like {made_up(rng).title()} a lot.") for _ in range(20)]
    records += [record(f"They like [PER {made_up(rng).title()}] a lot.") for _ in range(5)]
    rng.shuffle(records)
    cli("crf", "train", write(cli, "a.jsonl", records), "-o", "m")
    tagger = suitei.Tagger.load(cli.directory / "m")
    doubtful, sure = "They like Zorblat a lot. ", "We wrote to Zorblat today. "
    assert found(tagger, doubtful) == []
    for between in (0, 800):
        text = doubtful + "They like it a lot today. " * between + sure
        assert found(tagger, text) == [("Zorblat", "PER")] * 2

    # The labels, their probability and their explanation stay in step.
    answer = cli.json("crf", "tag", "m", "--explain", "--nbest", 50, input=doubtful + sure)
    assert answer["labels"].count("B-PER") == 2
    (same,) = [path for path in answer["nbest"] if path["labels"] == answer["labels"]]
    assert answer["log_probability"] == pytest.approx(same["log_probability"])
    assert answer["score"] - answer["log_partition"] == pytest.approx(same["log_probability"])
    assert sum(part["score"] for part in answer["explanation"]) == pytest.approx(answer["score"])


def test_a_name_in_doubt_takes_the_type_that_it_has_elsewhere():
    rng = random.Random(12)
    forms = ["Ask [PER {}] now."] * 4 + ["Fly to [LOC {}] now."] * 4
    forms += ["I like [PER {}] a lot."] * 3 + ["I like [LOC {}] a lot."] * 2
    tagger = suitei.Tagger.train([record(form.format(made_up(rng).title())) for form in forms * 8])
    assert found(tagger, "I like Zorblat a lot.") == [("Zorblat", "PER")]
    text = "I like Zorblat a lot. " + "Fly to Zorblat now. " * 2
    assert found(tagger, text) == [("Zorblat", "LOC")] * 3
    assert tagger(text).labels.count("B-LOC") == 3


def nested_records(count, seed):
    rng = random.Random(seed)
    forms = [
        "😀 We met [PER the head of [ORG the Bank of [LOC {1}]]] today.",
        "[PER {0}] went to [LOC {1}].",
        "It is [FAC [PER {0}]'s house] now.",
    ]
    return [record(rng.choice(forms).format(person(rng), rng.choice(CITIES))) for _ in range(count)]


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--estimate", "bayes", "--sampler-steps", 100],
        ["--memory", "2MB"],
        ["--vectors", "v.txt"],
    ],
)
def test_nested_spans_are_learnt_and_returned(cli, flags):
    (cli.directory / "v.txt").write_text(
        "".join(f"{city} 1 0.{i}\n" for i, city in enumerate(CITIES))
    )
    result = cli.json(
        "crf", "train", write(cli, "a.jsonl", nested_records(60, 4)), "-o", "m", *flags
    )
    assert not [code for code in result["warning_codes"] if code.startswith("span")]
    scores = cli.json("crf", "eval", "m", write(cli, "b.jsonl", nested_records(20, 5)))
    assert scores["entity_f1"] > 0.9
    assert scores["entities"]["ORG"]["recall"] == 1, "each lies inside a PER"


def test_tuning_and_a_warm_start_keep_nested_spans(cli):
    cli(
        "crf",
        "tune",
        write(cli, "a.jsonl", nested_records(60, 4)),
        "-o",
        "m",
        "--c1",
        0,
        "--c2",
        0.1,
        "--folds",
        2,
    )
    flat = [record(f"[PER Ada King] went to [LOC {city}].") for city in CITIES]
    cli(
        "crf",
        "train",
        write(cli, "b.jsonl", flat),
        "-o",
        "w",
        "--warm-start",
        "m",
        "--max-iterations",
        1,
    )
    for name in "mw":
        assert "calibration.slope" in cli("inspect", name).stdout
        assert cli.json("crf", "eval", name, "a.jsonl")["entities"]["ORG"]["recall"] == 1


def test_each_output_keeps_what_it_can_of_nested_spans(cli):
    cli("crf", "train", write(cli, "a.jsonl", nested_records(60, 4)), "-o", "whole")
    size = (cli.directory / "whole").stat().st_size // 6
    cli("convert", "whole", "m", "--max-size", size)
    assert (cli.directory / "m").stat().st_size <= size
    text = "😀 We met the head of the Bank of Oslo today."
    spans = [(9, 37, "PER"), (21, 37, "ORG"), (33, 37, "LOC")]

    def tagged(form):
        return cli("crf", "tag", "m", "--output-format", form, input=text).stdout

    assert [
        (s["start"], s["end"], s["label"]) for s in json.loads(tagged("spans"))["spans"]
    ] == spans
    assert json.loads(tagged("doccano"))["label"] == [[s + 1, e + 1, kind] for s, e, kind in spans]
    assert set(re.findall(r"\t(\S+)", tagged("columns"))) == {"O", "B-PER", "I-PER"}
    tagger = suitei.Tagger.load(cli.directory / "m")
    assert tagger(text)._repr_html_().count("Oslo") == 1
    long = tagger(" ".join([text] * 500)).entities
    assert [(e.start_char % 45, e.end_char % 45, e.type) for e in long] == spans * 500


def test_spans_that_cross_or_coincide_are_learnt():
    def crossing(city, last):
        text = f"at old {city} {last} Hall now"
        start, end = text.index(last), text.index(" now")
        return {
            "text": text,
            "spans": [[3, start + len(last), "A"], [start, end, "B"], [start, end, "C"]],
        }

    records = [crossing(city, last) for city in CITIES for last in LAST[:5]]
    assert suitei.Tagger.train(records[:24]).evaluate(records[24:]).entity_f1 == 1


def noisy_records(count, seed):
    """A new word is an entity by chance: 9 times in 10 after "by", and 6 after "near"."""
    rng = random.Random(seed)
    records = []
    for _ in range(count):
        cue, share = rng.choice([("by", 0.9), ("near", 0.6), ("the", 0.1)])
        word = made_up(rng)
        records.append(record(f"{cue} [X {word}] ." if rng.random() < share else f"{cue} {word} ."))
    return records


def test_a_probability_is_the_share_of_such_entities_that_are_right():
    training, test = noisy_records(900, 6), noisy_records(2000, 7)
    tagger = suitei.Tagger.train(training, c2=0.01)
    scores = tagger.evaluate(test)
    assert scores.entity_calibration_error < 0.05
    exact = suitei.Tagger.train(training, c2=0.01, calibrate=False).evaluate(test)
    assert exact.entity_calibration_error > 0.1
    assert exact.entities == scores.entities

    pairs = [
        (entity.probability, [entity.start_char, entity.end_char, entity.type] in given["spans"])
        for given, document in zip(test, tagger.pipe(r["text"] for r in test), strict=True)
        for entity in document.entities
    ]
    rest, gaps = sorted(pairs, key=lambda pair: pair[0]), 0
    for bins in range(5, 0, -1):
        size = math.ceil(len(rest) / bins)
        gaps, rest = gaps + abs(sum(p - right for p, right in rest[:size])), rest[size:]
    assert scores.entity_calibration_error == pytest.approx(gaps / len(pairs))
    for row in scores.entity_thresholds:
        kept = [right for p, right in pairs if p >= row["threshold"]]
        assert row["predicted"] == len(kept)
        assert row["recall"] == pytest.approx(sum(kept) / sum(len(r["spans"]) for r in test))
    assert "Reliability of entities" in tagger.report(test)._repr_html_()


def test_a_template_keeps_the_model_s_own_probability(cli, examples):
    cli(
        "crf",
        "train",
        examples / "reviews.jsonl",
        "-o",
        "m",
        "--template",
        examples / "window.template",
    )
    answer = cli.json("crf", "tag", "m", "--nbest", 1000, input="ramen in Kyoto")
    entity = answer["entities"][-1]
    assert (entity["text"], entity["type"]) == ("Kyoto", "CITY")
    starts = [
        p
        for p in answer["nbest"]
        if p["labels"][2] == "B-CITY"
        or (p["labels"][2] == "I-CITY" and "CITY" not in p["labels"][1])
    ]
    assert entity["probability"] == pytest.approx(sum(path["probability"] for path in starts))


def test_the_report_of_long_documents_names_lines_and_draws_on_all(cli, prose):
    prose.save(cli.directory / "m")
    (cli.directory / "books").mkdir()
    for name in "abc":
        text = "and others\n" * 500 + "We met John Smith in Oslo.\n" * 30
        (cli.directory / f"books/{name}.txt").write_text(text)
        (cli.directory / f"books/{name}.ann").write_text("")
    assert cli.json("crf", "eval", "m", "books", "--report", "r.html")["sequences"] == 3
    page = (cli.directory / "r.html").read_text("utf-8")
    places = re.findall(
        r"([abc])\.txt:(\d+)", page[page.index("Spurious,") : page.index("Confusion")]
    )
    assert {name for name, _ in places} == set("abc")
    assert {501} < {int(line) for _, line in places} <= set(range(501, 531))


def brand_records(count, seed, brands):
    rng = random.Random(seed)
    forms = ["I like {} a lot", "my {} is new", "they sell {} here", "is {} any good ?"]
    words = [
        f"[BRAND {rng.choice(brands)}]" if rng.random() < 0.3 else made_up(rng)
        for _ in range(count)
    ]
    return [record(rng.choice(forms).format(word)) for word in words]


@pytest.mark.parametrize("examples_given", [5, 20, 100])
@pytest.mark.parametrize("listed_type", ["\tBRAND", ""])
def test_a_list_finds_its_names_from_the_first_examples(cli, examples_given, listed_type):
    rng = random.Random(8)
    brands = [made_up(rng) for _ in range(200)] + [f"{made_up(rng)} and sons" for _ in range(10)]
    (path := cli.directory / "list.txt").write_text(
        "".join(f"{name}{listed_type}\n" for name in brands[60:])
    )
    training = [record(f"I like [BRAND {brands[60]}]"), record(f"I like [BRAND {brands[0]}]")]
    write(cli, "a.jsonl", training + brand_records(examples_given, 9, brands))
    cli("crf", "train", "a.jsonl", "-o", "m", "--lexicon", path)
    assert (
        cli.json("crf", "eval", "m", write(cli, "b.jsonl", brand_records(300, 10, brands[60:])))[
            "entity_recall"
        ]
        == 1
    )


def test_a_list_gives_way_where_the_examples_show_it_wrong(cli):
    rng = random.Random(11)
    names = [made_up(rng) for _ in range(400)]
    (cli.directory / "list.txt").write_text("".join(f"{name}\tLOC\n" for name in names))
    records = [
        record(f"a {name} cake" if i % 3 else f"fly to [LOC {name}]")
        for i, name in enumerate(names)
    ]
    cli("crf", "train", write(cli, "a.jsonl", records[:200]), "-o", "m", "--lexicon", "list.txt")
    assert cli.json("crf", "eval", "m", write(cli, "b.jsonl", records[200:]))["entity_f1"] > 0.95


def test_a_hundred_texts_and_a_list_beat_the_list_alone(cli, shared_data):
    folder = shared_data / "fashion-brands"
    with gzip.open(folder / "fashion_brands_training.jsonl.gz", "rt", encoding="utf-8") as file:
        write(cli, "a.jsonl", [json.loads(next(file)) for _ in range(100)])
    shutil.copy(folder / "fashion_brands_patterns.jsonl", cli.directory / "list.jsonl")
    cli("crf", "train", "a.jsonl", "-o", "m", "--lexicon", "list.jsonl")
    the_list_alone = 0.454
    assert (
        cli.json("crf", "eval", "m", folder / "fashion_brands_eval.jsonl.gz")["entity_f1"]
        > the_list_alone
    )


def test_a_model_of_novels_parts_a_list_of_names(cli, shared_data):
    (cli.directory / "novels").mkdir()
    for path in sorted((shared_data / "litbank-80").iterdir())[:16]:
        shutil.copy(path, cli.directory / "novels")
    tagger = suitei.Tagger.train(cli.directory / "novels", calibrate=False)
    entities = tagger("Present:\nJohn Smith\nMary Brown\nPeter Jones").entities
    assert {entity.text.split()[0] for entity in entities} >= {"John", "Mary", "Peter"}
    assert not any("\n" in entity.text for entity in entities)


def test_a_user_dictionary_adds_names_without_retraining(cli, prose):
    prose.save(cli.directory / "m")
    (path := cli.directory / "names.txt").write_text(
        "others from\tLOC\nJapan\tLOC\nIn\tORG\nOslo\tORG\n"
    )
    text = "Prof. Ada King of Yahoo! Japan spoke in Oslo and OTHERS from Japan"
    wanted = [
        ("Prof. Ada King", "PER"),
        ("Yahoo! Japan", "ORG"),
        ("Oslo", "ORG"),
        ("OTHERS from", "LOC"),
        ("Japan", "LOC"),
    ]
    entities = cli.json("crf", "tag", "m", "--user-dictionary", path, input=text)["entities"]
    assert [(e["text"], e["type"]) for e in entities] == wanted
    assert [e["probability"] for e in entities[2:]] == pytest.approx([1, 1, 1])
    assert found(suitei.Tagger.load(cli.directory / "m", user_dictionary=path), text) == wanted
    flags = ["--user-dictionary", path, "--format", "columns"]
    assert cli.json("crf", "tag", "m", *flags, input="and\nothers\nfrom\n")["labels"] == [
        "O",
        "B-LOC",
        "I-LOC",
    ]
    for line, message in [("Oslo\tCITY", "no type 'CITY'"), ("Oslo", "'Oslo' has no type")]:
        path.write_text(f"Lima\tLOC\n{line}\n")
        error = cli("crf", "tag", "m", "--user-dictionary", path, input=text, status=1).stderr
        assert "names.txt:2: " in error
        assert message in error
