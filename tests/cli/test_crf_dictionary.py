"""A MeCab dictionary as a model, as it is and trained further, on Debian's IPAdic and JUMAN."""

import json
import pickle
import subprocess
import unicodedata
from pathlib import Path

import pytest

import suitei

IPADIC = Path("/var/lib/mecab/dic/ipadic-utf8")
JUMAN = Path("/var/lib/mecab/dic/juman-utf8")
EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.skipif(not IPADIC.exists(), reason="mecab-ipadic-utf8 is not installed")

USER_WORDS = ["京都", "もも", "AI", "リン"]
POLITE = {
    "資料を送りました。": "資料 を 送り まし た 。",
    "しょうゆとみりんを加えて": "しょうゆ と みりん を 加え て",
    "ご返信いただけますか": "ご 返信 いただけ ます か",
}


@pytest.fixture(scope="module")
def plain():
    return suitei.Tagger.load(IPADIC)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "ja.suitei"
    suitei.Tagger.train(EXAMPLES / "ja-pos.train.txt", segment=True, lexicon=IPADIC).save(path)
    return path


@pytest.fixture(params=["plain", "trained"])
def model(request, trained):
    return IPADIC if request.param == "plain" else trained


def words(tagger, text):
    return " ".join(tagger(text).tokens)


def test_a_dictionary_needs_no_training(cli, plain):
    token = plain("資料を 送りました。").tokens[2]
    assert (token, token.start_char, token.label) == ("送り", 4, "動詞-自立")
    assert (token.lemma, token.reading) == ("送る", "オクリ")
    assert plain.fields(token)[4:6] == ["五段・ラ行", "連用形"]
    assert plain("ズルムケポン").tokens[0].lemma is None
    record = cli.json("crf", "tag", IPADIC, input="資料を 送りました。")
    assert (record["lemmas"][2], record["readings"][2]) == ("送る", "オクリ")
    assert record["confidence"][2] == pytest.approx(token.confidence)
    conllu = cli(
        "crf", "tag", IPADIC, "--output-format", "conllu", input="送ったズルムケポン"
    ).stdout
    assert "1\t送っ\t送る\t_\t動詞-自立\t" in conllu
    assert "3\tズルムケポン\tズルムケポン\t" in conllu


@pytest.mark.parametrize("layout", ["mecab", "wakati"])
def test_every_way_to_open_it_prints_what_mecab_does(cli, plain, layout):
    text = "私は 日本人です\n\nおいしい🍣をｶﾞｽで焼いた\n"
    flags = ["-Owakati"] * (layout == "wakati")
    expected = subprocess.check_output(
        ["mecab", "-d", IPADIC, *flags], input=text, encoding="utf-8"
    )
    plain.save(cli.directory / "saved")
    for path in (IPADIC, "saved"):
        assert cli("crf", "tag", path, "--output-format", layout, input=text).stdout == expected


def test_the_reading_is_the_one_that_the_context_chose(plain):
    found = [plain(text).tokens[2] for text in ("学校に行った", "実験を行った")]
    assert [token.lemma for token in found] == ["行く", "行う"]


def test_the_best_analyses_cut_the_text_in_their_own_ways(cli, plain):
    text = "ここではきものを脱ぐ"
    listed = cli.json("crf", "tag", IPADIC, "--nbest", 20, input=text)["nbest"]
    flags = ["-N20", "-Owakati"]
    expected = subprocess.check_output(
        ["mecab", "-d", IPADIC, *flags], input=text, encoding="utf-8"
    )
    assert [path["tokens"] for path in listed] == [line.split() for line in expected.splitlines()]
    assert len({len(path["tokens"]) for path in listed}) > 1
    for path, own in zip(listed, plain(text, nbest=20).nbest, strict=True):
        assert [text[start:end] for start, end in path["offsets"]] == own.tokens
        assert path["probability"] == pytest.approx(own.probability)


def test_ordinary_sentences_are_cut_as_the_dictionary_would(model):
    tagger = suitei.Tagger.load(model)
    # The corpus of examples keeps ました whole.
    for text, expected in POLITE.items():
        assert words(tagger, text).replace("ました", "まし た") == expected
    for emoji in "🍣🍜🎉😀🚗":
        (token,) = (token for token in tagger(f"おいしい{emoji}を食べた").tokens if token == emoji)
        assert token.label.startswith("記号")


def test_numbers_and_latin_words_stay_whole_if_the_corpus_has_none(model):
    tagger = suitei.Tagger.load(model)
    assert words(tagger, "2024年にAIを100個") == "2024 年 に AI を 100 個"
    # These are longer than any unknown word.
    for run in ("7" * 40, "A" * 40):
        assert "".join(tagger(run).tokens) == run


def test_a_carriage_return_is_no_word(model):
    tagger = suitei.Tagger.load(model)
    unix, windows = tagger.pipe(f"雨です!{end}明日は晴れ{end}" for end in ("\n", "\r\n"))
    assert (windows.tokens, windows.labels) == (unix.tokens, unix.labels)


def test_a_long_text_is_never_cut_inside_a_word(cli, model):
    text = "東京の大学へ行き" * 9000
    found = cli.json("crf", "tag", model, input=text)["tokens"]
    assert set(found) == {"東京", "の", "大学", "へ", "行き"}


@pytest.mark.parametrize("row", ["{}", "{},,,-3000,名詞,固有名詞,一般,*,*,*,*,ヨミ,ヨミ"])
def test_a_user_word_breaks_no_other_apart(tmp_path, model, row):
    path = tmp_path / "user.csv"
    path.write_text("".join(row.format(word) + "\n" for word in [*USER_WORDS, "ちいかわ"]), "utf-8")
    before, after = suitei.Tagger.load(model), suitei.Tagger.load(model, user_dictionary=path)
    for text in ("東京都に住む", "子どもも来た", "MAILをプリンターで出す"):
        assert words(after, text) == words(before, text)
    assert words(before, "ちいかわが好き") != "ちいかわ が 好き"
    tokens = after("ちいかわが京都のももとAIとリンを見た").tokens
    assert {*USER_WORDS, "ちいかわ"} <= set(tokens)
    assert tokens[0].reading == ("ヨミ" if "," in row else None)


def test_a_pickle_finds_its_user_dictionary_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.txt").write_text("ちいかわ\n", "utf-8")
    saved = pickle.dumps(suitei.Tagger.load(IPADIC, user_dictionary="mine.txt"))
    monkeypatch.chdir(EXAMPLES)
    assert words(pickle.loads(saved), "ちいかわが好き") == "ちいかわ が 好き"


def test_a_user_word_runs_over_no_tab_or_line_end(tmp_path, model):
    (tmp_path / "mine.txt").write_text("令和\nNew York\n", "utf-8")
    tagger = suitei.Tagger.load(model, user_dictionary=tmp_path / "mine.txt")
    assert tagger("令\t和\n令\n和").tokens == ["令", "和", "令", "和"]
    assert tagger("New Yorkへ").tokens[0] == "New York"


def test_a_user_word_may_end_inside_a_run_of_punctuation(tmp_path):
    (path := tmp_path / "user.txt").write_text("C++\n", "utf-8")
    assert suitei.Tagger.load(IPADIC, user_dictionary=path)("C++。(以下略)").tokens[0] == "C++"


def test_a_user_word_with_a_cost_competes_by_it(cli):
    def cut(cost):
        (cli.directory / "u.csv").write_bytes(
            f"東京都,,,{cost},名詞,固有名詞,地域,一般\n".encode("cp932")
        )
        flags = ["--user-dictionary", "u.csv", "--lexicon-encoding", "cp932"]
        return cli.json("crf", "tag", IPADIC, *flags, input="東京都に住む")["tokens"][0]

    assert (cut(0), cut(30000)) == ("東京都", "東京")
    refusal = cli("crf", "tag", IPADIC, "--user-dictionary", "u.csv", input="", status=1)
    assert "--lexicon-encoding" in refusal.stderr


def test_a_trained_model_has_the_corpus_labels_in_any_width(cli, trained):
    test = EXAMPLES / "ja-pos.test.txt"
    scores = cli.json("crf", "eval", trained, test, "--from-text")
    assert min(scores["tagged_word_f1"], scores["token_accuracy"]) > 0.97
    tagger = pickle.loads(pickle.dumps(suitei.Tagger.load(trained)))
    usual = "彼女は毎朝コーヒーとパンを2つ食べます"
    forms = [usual, "彼女は毎朝ｺｰﾋｰとﾊﾟﾝを２つ食べます", unicodedata.normalize("NFD", usual)]
    first, *others = tagger.pipe(forms)
    assert [token.reading for token in first.tokens[3:6]] == ["コーヒー", "ト", "パン"]
    for other in others:
        assert [unicodedata.normalize("NFKC", token) for token in other.tokens] == first.tokens
        assert other.confidence == first.confidence
    # The corpus has no interjection.
    assert tagger("ああ、そうですか").labels[0] == "感動詞"


def test_other_labels_partly_cut_text_and_more_lexicons_are_learnt(cli):
    names = {"名詞": "NOUN", "動詞": "VERB", "助詞": "ADP"}
    X, y = suitei.read_columns(EXAMPLES / "ja-pos.train.txt")
    rows = [
        "".join(f"{word}\t{names.get(tag, 'X')}\n" for word, tag in zip(*pair, strict=True))
        for pair in zip(X, y, strict=True)
    ]
    rows += ["この論文は\t?+\n確率場\tNOUN\nを使う\t?+\n", "確率場\tNOUN\nとは\t?+\n"]
    (cli.directory / "train").write_text("\n".join(rows), "utf-8")
    (cli.directory / "names").write_text("ちいかわ\tNOUN\n", "utf-8")
    lexicons = ["--lexicon", IPADIC, "--lexicon", "names"]
    cli("crf", "train", "train", "--segment", *lexicons, "-o", "ja")
    record = cli.json("crf", "tag", "ja", input="ちいかわが確率場を調べる")
    assert record["tokens"] == ["ちいかわ", "が", "確率場", "を", "調べる"]
    assert record["labels"] == ["NOUN", "ADP", "NOUN", "ADP", "VERB"]
    assert record["readings"][-1] == "シラベル"


def test_a_dictionary_lends_its_words_to_an_entity_model(cli):
    lines = [json.dumps([f"私は{job}です", [[2, 4, "JOB"]]]) for job in ("学生", "医者", "先生")]
    (cli.directory / "jobs.jsonl").write_text("\n".join(lines))
    cli("crf", "train", "jobs.jsonl", "--segmenter", IPADIC, "-o", "jobs")
    record = cli.json("crf", "tag", "jobs", "--explain", input="彼女は歌手です")
    assert [entity["text"] for entity in record["entities"]] == ["歌手"]
    assert "B:tag=名詞-一般" in {part["attribute"] for part in record["explanation"]}


@pytest.mark.parametrize(
    "sentences",
    [
        ["雨だ。", "本当に！？", "「行こう。早く」と言った。", "３．１４です．", "終わり"],
        ["「行こう。」", "「うん。」", "（閉じない。", "次。"],
        ["Dr. King paid 3.50 at a.b/c?d=e today. ", "Was it much? ", "No\n", "次の行"],
    ],
)
def test_a_document_splits_into_sentences(cli, plain, sentences):
    text = "".join(sentences)
    expected = [sentence.strip() for sentence in sentences]
    found = plain(text).sentences
    assert [text[one.start_char : one.end_char] for one in found] == expected
    assert sum(len(one.tokens) for one in found) == len(plain(text))
    output = cli("crf", "tag", IPADIC, "--sentences", "--json", input=text).stdout
    assert [json.loads(line)["text"] for line in output.splitlines()] == expected


def test_what_the_lattice_cannot_do_is_refused(cli):
    assert "no explanation" in cli("crf", "tag", IPADIC, "--explain", input="雨", status=2).stderr
    data = [EXAMPLES / "ja-pos.train.txt", "--segment", "--lexicon", IPADIC, "-o", "ja"]
    assert "lbfgs" in cli("crf", "train", *data, "--algorithm", "sgd", status=2).stderr
    assert "use train" in cli("crf", "tune", *data, status=2).stderr
    assert "neither sys.dic nor" in cli("crf", "tag", ".", input="雨", status=1).stderr
    cli("convert", IPADIC, "out", "--to", "crfsuite", status=2)


@pytest.mark.skipif(not JUMAN.exists(), reason="mecab-jumandic-utf8 is not installed")
def test_wikipedia_does_not_unteach_polite_speech(shared_data):
    X, y = suitei.read_columns(shared_data / "ja-wac/train.pos.txt.gz")
    tagger = suitei.Tagger(suitei.CRF(segment=True, lexicon=JUMAN).fit(X[:1500], y[:1500]))
    assert words(tagger, "資料を送りました。本を読んでいました。") == (
        "資料 を 送り ました 。 本 を 読んで い ました 。"
    )
    assert words(tagger, "しょうゆとみりんを加えて") == "しょうゆ と みりん を 加えて"
    assert words(tagger, "ご返信いただけますか") == "ご 返信 いただけ ます か"
    assert tagger("おいしい🍣を食べた").labels[1] == "特殊-記号"
    assert tagger.evaluate(shared_data / "ja-wac/dev.pos.txt.gz", from_text=True).word_f1 > 0.965
