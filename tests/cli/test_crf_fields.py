"""A string in, its fields out; learnt from a table of texts and values."""

import csv
import json
import random

import pandas as pd
import pytest

import suitei


def rows(count, seed=0):
    rng = random.Random(seed)
    made = []
    for _ in range(count):
        number, unit = str(rng.randint(1, 500)), rng.choice(["g", "ml", "oz", ""])
        name = rng.choice(["flour", "brown sugar", "crème fraîche", "red onion", "milk"])
        text = f"{number}{unit} {name}" + rng.choice(["", ", to taste"])
        made.append({"text": text, "quantity": number, "unit": unit, "name": name})
    return made


def write_table(cli, name, table, encoding="utf-8", **dialect):
    with (cli.directory / name).open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(table[0]), **dialect)
        writer.writeheader()
        writer.writerows(table)
    return name


def model_of(cli, *arguments, **options):
    cli("crf", "train", *arguments, "-o", "m", **options)
    return (cli.directory / "m").read_bytes()


def test_the_fields_come_back_from_every_front_end(cli):
    assert (
        cli.json("crf", "train", write_table(cli, "a.csv", rows(40)), "-o", "m")["warnings"] == []
    )
    wanted = [{key: [x] for key, x in row.items() if x and key != "text"} for row in rows(20, 1)]
    texts = [row["text"] for row in rows(20, 1)]
    write_table(cli, "b.csv", rows(20, 1))
    write_table(cli, "c.csv", [{"line": text} for text in [*texts, "a;b"]])
    (cli.directory / "d.txt").write_text("\n".join(texts), "utf-8")
    for name in ("b.csv", "c.csv", "d.txt"):
        output = cli("crf", "tag", "m", name, "--output-format", "fields").stdout
        assert list(map(json.loads, output.splitlines()))[:20] == wanted
    tagger = suitei.Tagger.load(cli.directory / "m")
    assert list(map(tagger.parse, texts)) == wanted
    assert tagger.parse("") == {}
    scores = cli.json("crf", "eval", "m", "b.csv")
    assert scores["exact_sequences"] == scores["complete_sequences"] == 20


def test_however_the_records_are_saved_the_model_is_the_same(cli):
    table = rows(20)
    expected = model_of(cli, write_table(cli, "a.csv", table))
    assert model_of(cli, write_table(cli, "b.csv", table, "utf-8-sig", delimiter=";")) == expected
    assert (
        model_of(cli, write_table(cli, "c.tsv", table, delimiter="\t"), "--format", "fields")
        == expected
    )
    untidy = [
        {
            "id": f"r{i}",
            "name": f" {row['name'].upper()} ",
            "line": row["text"],
            "unit": row["unit"] or "NA",
            "quantity": row["quantity"],
        }
        for i, row in enumerate(table)
    ]
    assert model_of(cli, write_table(cli, "d.csv", untidy)) == expected
    flags = ["--text-key", "line", *(f"--label-key={key}" for key in ("name", "unit", "quantity"))]
    assert model_of(cli, "d.csv", *flags) == expected
    typed = [
        row
        | {"quantity": float(row["quantity"]), "unit": row["unit"] or None, "name": [row["name"]]}
        for row in table
    ]
    assert model_of(cli, "-", "--format", "fields", input=json.dumps(typed, indent=1)) == expected
    frame = pd.read_csv(cli.directory / "a.csv")
    assert suitei.Tagger.train(frame, format="fields").crf.to_bytes() == expected


def test_numbers_are_found_as_a_data_frame_writes_them(cli):
    prices = ["200", "12.00", "3.50", "7.0", ""] * 4
    table = [{"text": f"tea {price} each", "name": "tea", "price": price} for price in prices]
    expected = model_of(cli, write_table(cli, "a.csv", table))
    frame = pd.read_csv(cli.directory / "a.csv")
    frame.to_csv(cli.directory / "b.csv", index=False)
    assert model_of(cli, "b.csv") == expected
    assert suitei.Tagger.train(frame, format="fields").crf.to_bytes() == expected


@pytest.mark.parametrize("write", [json.dumps, repr])
def test_a_cell_may_hold_a_list_as_json_or_python_writes_it(cli, write):
    lists = [["Ada King", "O'Neil"], ['Bo "B" Li'], []] * 4
    table = [{"text": f"1999: {', '.join(names)}", "year": "1999", "by": names} for names in lists]
    expected = model_of(cli, "-", "--format", "fields", input=json.dumps(table))
    cells = [row | {"by": write(row["by"])} for row in table]
    assert model_of(cli, write_table(cli, "a.csv", cells)) == expected


def test_a_table_without_a_header_is_refused(cli):
    lines = [f"{number} Mill Lane,{number},Mill Lane\n" for number in range(10, 20)]
    (cli.directory / "a.csv").write_text("".join(lines))
    assert "no header" in cli("crf", "train", "a.csv", "-o", "m", status=1).stderr
    model_of(cli, write_table(cli, "b.csv", rows(20)))
    for texts in ("2 red onions\n5g milk, cold and fresh\n", "Cold fresh milk\nBrown sugar\n"):
        (cli.directory / "c.csv").write_text(texts.replace(",", ""))
        assert "no header" in cli("crf", "tag", "m", "c.csv", status=1).stderr


def test_a_value_that_is_not_in_the_text_leaves_its_field_unknown(cli):
    table = rows(60)
    for row in table[10:]:
        row["name"] = "item " + row["quantity"]
    result = cli.json("crf", "train", write_table(cli, "a.csv", table), "-o", "m")
    assert result["warning_codes"] == ["missing_values"]
    assert ": 50\n  a.csv:12: 'name: item " in result["warnings"][0]
    assert (
        cli.json("crf", "eval", "m", write_table(cli, "b.csv", rows(20, 1)))["entity_recall"] > 0.9
    )
    scores = cli.json("crf", "eval", "m", "a.csv")
    assert scores["complete_sequences"] == scores["entities"]["name"]["predicted"] == 10
    assert scores["entities"]["quantity"]["correct"] == 60


def test_a_row_that_nobody_filled_in_is_not_learnt_as_having_no_fields(cli):
    blank = [dict.fromkeys(row, "") | {"text": row["text"]} for row in rows(60, 1)]
    expected = model_of(cli, write_table(cli, "a.csv", rows(20)))
    result = cli.json("crf", "train", write_table(cli, "b.csv", blank + rows(20)), "-o", "m")
    assert result["warning_codes"] == ["skipped_records"]
    assert (cli.directory / "m").read_bytes() == expected
    assert cli.json("crf", "train", "b.csv", "-o", "m", "--keep-empty")["sequences"] == 80


def test_a_value_that_stands_twice_goes_where_the_other_rows_have_it(cli):
    def row(port, pid):
        return {"text": f"sshd[{pid}]: from port {port}", "port": port, "pid": pid}

    table = [row(20 + i, 700 + i) for i in range(4)] + [row(i, i) for i in range(30, 60)]
    cli("crf", "train", write_table(cli, "a.csv", table), "-o", "m")
    assert suitei.Tagger.load(cli.directory / "m").parse("sshd[81]: from port 82") == {
        "pid": ["81"],
        "port": ["82"],
    }


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("text,id\nflour,r1\n", [], "a.csv: found no field whose values stand in the text"),
        ("text,name\nflour,flour\n", ["--text-key", "line"], "no text under 'line'"),
        ("text,name\nflour,flour\n", ["--label-key", "name", "--label-key", "nam"], "'nam'"),
        ("text,name\nflour,flour\na,b,c\n", [], "a.csv:3: "),
    ],
)
def test_a_table_that_cannot_be_learnt_is_refused(cli, text, flags, message):
    (cli.directory / "a.csv").write_text(text)
    assert message in cli("crf", "train", "a.csv", "-o", "m", *flags, status=1).stderr


def test_labels_that_mark_no_entities_give_their_runs(cli):
    (cli.directory / "a.txt").write_text("Ada author\nKing author\n1843 year\n\n" * 3)
    cli("crf", "train", "a.txt", "-o", "m")
    output = cli("crf", "tag", "m", "a.txt", "--output-format", "fields").stdout
    assert json.loads(output.splitlines()[0]) == {"author": ["Ada King"], "year": ["1843"]}
