"""Words and tags from text without spaces."""

import json
import pickle
import random
import unicodedata

import pytest

import suitei

DICTIONARY = """\
私,0,0,100,名詞,代名詞,*,*,私,ワタクシ
私,0,0,50,名詞,代名詞,*,*,私,ワタシ
は,0,0,10,動詞,*,*,*,はる,ハ
は,0,0,90,助詞,係助詞,*,*,は,ハ
"1,000",0,0,90,名詞,数,*,*,"1,000",セン
"""


@pytest.fixture
def analyser(cli, examples):
    cli("crf", "train", examples / "ja-pos.train.txt", "--segment", "-o", "ja")
    return lambda text, *options: cli("crf", "tag", "ja", *options, input=text).stdout


def records(output):
    return [json.loads(line) for line in output.split("\n") if line]


def test_an_unseen_sentence_in_each_layout(analyser):
    rows = "私\t名詞\nは\t助詞\n日本人\t名詞\nです\t助動詞\n"
    assert analyser("私は日本人です\n") == rows + "\n"
    assert analyser("私は日本人です\n\n", "--output-format", "mecab") == rows + "EOS\nEOS\n"
    assert analyser("私は日本人です\n\n", "--output-format", "wakati") == "私 は 日本人 です \n\n"
    assert "3\t日本人\t_\t_\t名詞\t" in analyser("私は日本人です", "--output-format", "conllu")
    (record,) = records(analyser("私は 日本人です", "--json", "--nbest", 3))
    assert record["offsets"] == [[0, 1], [1, 2], [3, 6], [6, 8]]
    assert [path["labels"] for path in record["nbest"]].index(record["labels"]) == 0


def test_scripts_that_the_corpus_lacks_stay_in_runs(analyser):
    words = analyser("私はPythonが好きで2024年にМоскваを見た", "--output-format", "wakati").split()
    assert {"Python", "2024", "Москва"} <= set(words)


def test_words_cover_any_text_and_wakati_agrees(analyser):
    rng = random.Random(1)
    pieces = [*"私はですのaZ9。　 \tｱﾞ\u3099😀\u200d𠮷…㍿กี", "コーヒー", "日本人"]
    lines = ["".join(rng.choices(pieces, k=rng.choice([1, 5, 40, 3000]))) for _ in range(60)]
    text = "\n".join(lines) + "\n"
    wakati = analyser(text, "--output-format", "wakati").split("\n")
    for line, record, words in zip(lines, records(analyser(text, "--json")), wakati, strict=False):
        assert [line[start:end] for start, end in record["offsets"]] == record["tokens"]
        assert "".join(record["tokens"]) == line.replace(" ", "").replace("\t", "")
        assert words == "".join(f"{token} " for token in record["tokens"])


def test_width_and_composition_make_no_difference(analyser):
    usual = "彼女は毎朝コーヒーとパンを2つ食べます"
    forms = [usual, "彼女は毎朝ｺｰﾋｰとﾊﾟﾝを２つ食べます", unicodedata.normalize("NFD", usual)]
    first, *others = records(analyser("\n".join(forms), "--json"))
    for other in others:
        assert [unicodedata.normalize("NFKC", word) for word in other["tokens"]] == first["tokens"]
        assert other["confidence"] == pytest.approx(first["confidence"])


def test_from_text_counts_words_by_their_characters(cli, analyser, examples):
    test = examples / "ja-pos.test.txt"
    X, y = suitei.read_columns(test)
    found = records(analyser("\n".join(map("".join, X)), "--json"))
    gold, predicted = set(), set()
    for i, (words, labels, record) in enumerate(zip(X, y, found, strict=True)):
        ends = [len("".join(words[:t])) for t in range(len(words) + 1)]
        gold |= {(i, ends[t], ends[t + 1], label) for t, label in enumerate(labels)}
        spans = zip(record["offsets"], record["labels"], strict=True)
        predicted |= {(i, *span, label) for span, label in spans}
    scores = cli.json("crf", "eval", "ja", test, "--from-text")
    total = len(gold) + len(predicted)
    same_words = {word[:3] for word in gold} & {word[:3] for word in predicted}
    assert scores["word_f1"] == pytest.approx(2 * len(same_words) / total)
    assert scores["tagged_word_f1"] == pytest.approx(2 * len(gold & predicted) / total)
    assert scores["word_f1"] > 0.8


def made_up_language(rng, sentences):
    """Words over six Thai letters, so that only a lexicon tells where they end."""
    words = sorted({"".join(rng.choices("กขคงจฉ", k=rng.randint(4, 6))) for _ in range(1500)})
    return words, [[rng.choice(words) for _ in range(5)] for _ in range(sentences)]


def test_a_lexicon_teaches_words_that_the_corpus_lacks(cli):
    words, sentences = made_up_language(random.Random(2), 150)
    blocks = ["".join(f"{word}\t{'AB'[len(word) % 2]}\n" for word in row) for row in sentences]
    for name, lines in {"train": blocks[:100], "test": blocks[100:], "words": words}.items():
        (cli.directory / name).write_text("\n".join(lines), "utf-8")

    def word_f1(*options):
        cli("crf", "train", "train", "--segment", "-o", "model", *options)
        return cli.json("crf", "eval", "model", "test", "--from-text")["word_f1"]

    assert word_f1("--lexicon", "words") > max(0.7, word_f1() + 0.2)


def test_a_mecab_dictionary_gives_its_fields_in_its_own_encoding(cli, examples):
    folder = cli.directory / "dictionary"
    folder.mkdir()
    (folder / "words.csv").write_text(DICTIONARY.replace("\n", "\r\n"), "euc-jp")
    train = ["crf", "train", examples / "ja-pos.train.txt", "--segment", "--lexicon", folder]
    assert "--lexicon-encoding" in cli(*train, "-o", "ja", status=1).stderr
    (folder / "dicrc").write_text("config-charset = EUC-JP\n")
    cli(*train, "-o", "ja")
    output = cli("crf", "tag", "ja", "--output-format", "mecab", input="私は日本人です").stdout
    assert output.splitlines()[:3] == [
        "私\t名詞,代名詞,*,*,私,ワタシ",
        "は\t助詞,係助詞,*,*,は,ハ",
        "日本人\t名詞,*,*,*,*,*",
    ]
    assert cli.json("crf", "tag", "ja", input="私は")["fields"][0].endswith("ワタシ")
    tagger = suitei.Tagger.load(cli.directory / "ja")
    assert tagger.fields(tagger("私は").tokens[0])[-1] == "ワタシ"


def test_a_user_dictionary_adds_its_words(cli, analyser):
    (cli.directory / "user.txt").write_text("私は\t動詞\n私は日本人\t形容詞\nです\n", "utf-8")
    (record,) = records(analyser("私は日本人です", "--json", "--user-dictionary", "user.txt"))
    assert record["tokens"] == ["私は日本人", "です"]
    assert record["labels"] == ["形容詞", "助動詞"]
    tagger = suitei.Tagger.load(cli.directory / "ja", user_dictionary=cli.directory / "user.txt")
    assert pickle.loads(pickle.dumps(tagger))("私は日本人です").tokens == record["tokens"]
    (cli.directory / "user.csv").write_text("ＡＢは,,,,動詞,*,よみ\n", "utf-8")
    output = analyser("ABは", "--user-dictionary", "user.csv", "--output-format", "mecab")
    assert output == "ABは\t動詞,*,よみ\nEOS\n"
    (cli.directory / "user.txt").write_text("です\nは\t名士\n", "utf-8")
    refusal = cli("crf", "tag", "ja", "--user-dictionary", "user.txt", input="", status=1)
    assert "user.txt:2: the model has no label '名士'" in refusal.stderr


def test_a_user_word_breaks_no_other_apart(cli, analyser):
    (cli.directory / "user.txt").write_text("日本\nは日\nAI\nリン\n", "utf-8")
    flags = ["--user-dictionary", "user.txt", "--output-format", "wakati"]
    assert analyser("私は日本人です", *flags) == "私 は 日本人 です \n"
    assert analyser("MAILをプリンター", *flags) == "MAIL を プリンター \n"
    assert analyser("AIとリン", *flags) == "AI と リン \n"
    assert analyser("日\t本", *flags) == "日 本 \n"


def test_a_long_text_is_never_cut_inside_a_word(analyser):
    words = analyser("私は日本人です" * 3000, "--output-format", "wakati").split()
    assert set(words) == {"私", "は", "日本人", "です"}


def test_partly_segmented_text_adapts_a_model(cli, examples, analyser):
    assert "日本人です" not in analyser("彼は日本人です", "--output-format", "wakati")
    (cli.directory / "more").write_text("そして彼は\t?+\n日本人です\t名詞\nと言った\t?+\n\n" * 5)
    cli("crf", "train", examples / "ja-pos.train.txt", "more", "--segment", "-o", "ja")
    assert analyser("彼は日本人です").startswith("彼\t名詞\nは\t助詞\n日本人です\t名詞\n")
    assert "?+" not in cli.json("inspect", "ja")["labels"]


def test_every_front_end_and_format_trains_the_same_analyser(cli, examples, analyser):
    data = examples / "ja-pos.train.txt"
    text = "猫が窓のそばでパンを食べます。"
    (expected,) = records(analyser(text, "--json"))
    mecab = data.read_text("utf-8").replace("\n\n", "\nEOS\n").replace("詞\n", "詞,*,*\n")
    (cli.directory / "corpus.mecab").write_text(mecab, "utf-8")
    for tagger in (
        suitei.Tagger.train(data, segment=True),
        suitei.Tagger.train(cli.directory / "corpus.mecab", segment=True),
        suitei.Tagger(suitei.CRF(segment=True).fit(*suitei.read_columns(data))),
    ):
        assert tagger(text).tokens == expected["tokens"]
        assert tagger(text).confidence == pytest.approx(expected["confidence"])


def test_a_bayes_analyser_has_reducible_uncertainty(cli, examples):
    options = ["--estimate", "bayes", "--draws", 8, "--sampler-steps", 100]
    cli("crf", "train", examples / "ja-pos.train.txt", "--segment", "-o", "ja", *options)
    record = cli.json("crf", "tag", "ja", "--uncertainty", input="私は日本人です")
    assert record["tokens"] == ["私", "は", "日本人", "です"]
    assert min(record["reducible_uncertainty"]) > 0


def test_an_entity_model_carries_its_segmenter(cli, analyser):
    texts = {"私は学生です": [2, 4], "彼は医者です": [2, 4], "母は台所で": None}
    lines = [
        json.dumps({"text": text, "label": [[*span, "JOB"]] if span else []})
        for text, span in texts.items()
    ]
    (cli.directory / "jobs.jsonl").write_text("\n".join(lines))
    cli("crf", "train", "jobs.jsonl", "--segmenter", "ja", "-o", "jobs")
    (cli.directory / "ja").unlink()
    record = cli.json("crf", "tag", "jobs", "--explain", input="彼女は医者です")
    assert [entity["text"] for entity in record["entities"]] == ["医者"]
    assert "B:word=医者" in {part["attribute"] for part in record["explanation"]}


def test_a_few_broken_entries_are_left_out_even_at_the_end(cli, examples):
    entries = (DICTIONARY * 10).encode() + "です".encode()[:-1] + ",0,0,0,助動詞\n".encode()
    (cli.directory / "words.csv").write_bytes(entries)
    data = examples / "ja-pos.train.txt"
    found = cli.json("crf", "train", data, "--segment", "--lexicon", "words.csv", "-o", "ja")
    assert found["warning_codes"] == ["broken_entries"]


@pytest.mark.parametrize("space", ["\u3000", "\u2028", "\x85", "\u3000\u3000 \u00a0"])
def test_conllu_has_no_word_of_white_space(analyser, space):
    output = analyser(
        f"{space}私は{space}日本人です{space}\n{space}\n", "--output-format", "conllu"
    )
    sent_id, text, *words, blank = output.splitlines()
    assert (sent_id, text, blank) == ("# sent_id = 1", "# text = 私は 日本人です", "")
    rows = [word.split("\t") for word in words]
    assert [row[0] for row in rows] == [str(i + 1) for i in range(len(rows))]
    assert all(row[1] == row[1].strip() != "" for row in rows)
    assert "".join(row[1] + " " * (row[9] == "_") for row in rows) == "私は 日本人です "


def test_a_user_entry_whose_tag_the_model_lacks_warns_by_line(cli, analyser):
    path = cli.directory / "user.csv"
    path.write_text("私,1,1,1,名詞,*\n日本,1,1,1,感動詞,*\n人,1,1,1,感動詞,*\n", "utf-8")
    message = "user.csv:2: the model has no label for '感動詞,*' (such entries: 2)"
    assert message in cli("crf", "tag", "ja", "--user-dictionary", path, input="日本").stderr
    with pytest.warns(suitei.SuiteiWarning, match="user.csv:2"):
        suitei.Tagger.load(cli.directory / "ja", user_dictionary=path)


def test_audit_takes_a_segmenter(cli, analyser):
    jobs = {"学生": "JOB", "医者": "JOB", "先生": "JOB", "日本": "LAND", "会社": "JOB"}
    lines = [json.dumps([f"私は{job}です", [[2, 4, kind]]]) for job, kind in jobs.items()]
    (path := cli.directory / "jobs.jsonl").write_text("\n".join(lines))
    plain, lent = (
        [
            doubt["suggested_probability"]
            for doubt in cli.json("crf", "audit", path, *more)["doubts"]
        ]
        for more in ([], ["--segmenter", "ja"])
    )
    assert lent != plain
    doubts = suitei.Tagger.audit(path, segmenter=cli.directory / "ja")
    assert [doubt.suggested_probability for doubt in doubts] == pytest.approx(lent)


def test_python_scores_from_text_as_the_command_does(cli, analyser, examples):
    data = examples / "ja-pos.test.txt"
    wanted = cli.json("crf", "eval", "ja", data, "--from-text")
    tagger = suitei.Tagger.load(cli.directory / "ja")
    scores = tagger.evaluate(data, from_text=True)
    assert (scores.word_f1, scores.tagged_word_f1) == (wanted["word_f1"], wanted["tagged_word_f1"])
    assert "tagged word F1" in str(scores)
    assert tagger.evaluate(data).word_f1 is None
