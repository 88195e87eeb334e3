import json
import math
import random
import re
import subprocess

import pytest

TRAINING = "tokyo B-L\ncity I-L\n\nthe O\nend O\n\n東京 B-L\n都 I-L\nに O\n\n" * 3
TEXT = "the\ncity\n\n東京\n都\nに\n"


@pytest.fixture
def model(cli, tmp_path):
    (tmp_path / "train.txt").write_text(TRAINING)
    (tmp_path / "words.template").write_text("U:%x[0,0]\nB\n")
    cli("crf", "train", "train.txt", "--template", "words.template", "--c2", 0.01, "-o", "m")
    return "m"


def records(cli, *arguments, text=TEXT):
    output = cli("crf", *arguments, "--json", input=text).stdout
    return [json.loads(line) for line in output.splitlines()]


def test_each_line_gets_a_tab_and_its_label_whether_or_not_it_had_one(cli, model):
    assert cli("crf", "tag", model, input="東京\n都").stdout == "東京\tB-L\n都\tI-L\n\n"
    assert cli("crf", "tag", model, input="the X\r\nend X\r\n").stdout == "the X\tO\nend X\tO\n\n"
    assert cli("crf", "tag", model, input="").stdout == ""


def test_attribute_files_get_labels_alone_and_none_for_a_weight_line(cli, tmp_path):
    (tmp_path / "train").write_text("A\tx\nB\ty\n")
    cli("crf", "train", "train", "--format", "crfsuite", "-o", "m")
    tagged = cli("crf", "tag", "m", "--confidence", input="@weight:2\n?\ty:1e6\n?\tx:2024\n")
    assert tagged.stdout == "B\t1.000000\nA\t1.000000\n\n"


def test_conllu_keeps_the_lines_that_are_no_token(cli, model):
    rest = "\t_" * 8
    lines = ["# text = theend", f"1-2\ttheend{rest}", f"1\tthe{rest}", f"2\tend{rest}"]
    output = cli("crf", "tag", model, "--format", "conllu", input="\n".join(lines)).stdout
    assert output.split("\n") == [*lines[:2], lines[2] + "\tO", lines[3] + "\tO", "", ""]


def test_nbest_lists_every_path_once_and_agrees_with_the_marginals(cli, model):
    record = records(cli, "tag", model, "--nbest", 100, "--marginals")[0]
    paths = record["nbest"]
    probabilities = [path["probability"] for path in paths]
    assert len({tuple(path["labels"]) for path in paths}) == len(paths) == 9
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)
    assert paths[0]["labels"] == record["labels"]
    for t, row in enumerate(record["marginals"]):
        assert record["confidence"][t] == row[record["labels"][t]]
        for label, marginal in row.items():
            total = sum(path["probability"] for path in paths if path["labels"][t] == label)
            assert marginal == pytest.approx(total)


def test_text_output_has_the_figures_of_the_json(cli, model):
    options = ["--nbest", 2, "--confidence", "--uncertainty", "--marginals"]
    record = records(cli, "tag", model, *options)[0]
    blocks = cli("crf", "tag", model, *options, input=TEXT).stdout.split("\n\n")
    assert blocks[1].startswith(f"# 1 {record['nbest'][1]['probability']:.6g}\n")
    assert blocks[0].split("\n")[1].split("\t") == [
        "the",
        record["labels"][0],
        f"{record['confidence'][0]:.6f}",
        f"{record['uncertainty'][0]:.6f}",
        "0.000000",
        *(f"{label}/{p:.6f}" for label, p in record["marginals"][0].items()),
    ]


def test_entities_have_their_text_and_probability(cli, model):
    japanese, english = records(cli, "tag", model, text="東京\n都\nに\n\ntokyo\ncity\n")
    (entity,) = japanese["entities"]
    assert 0.9 < entity.pop("probability") <= 1
    assert entity == {"type": "L", "begin": 0, "end": 2, "text": "東京都"}
    assert (english["line"], english["entities"][0]["text"]) == (5, "tokyo city")


@pytest.mark.parametrize("ban", [["--scheme", "BIO"], ["--forbid", "O,I-L"], ["--forbid", "O I-L"]])
@pytest.mark.parametrize("decoder", ["viterbi", "marginal"])
def test_bans_hold_for_labels_nbest_and_samples(cli, model, ban, decoder):
    free = records(cli, "tag", model, "--samples", 500)[0]["samples"]
    assert ["O", "I-L"] in [path["labels"] for path in free]
    flags = [*ban, "--decoder", decoder, "--nbest", 9, "--samples", 500]
    record = records(cli, "tag", model, *flags)[0]
    for path in [record, *record["nbest"], *record["samples"]]:
        assert path["labels"] != ["O", "I-L"]
    assert sum(path["probability"] for path in record["nbest"]) == pytest.approx(1)


def test_a_fixed_label_conditions_the_other_tokens(cli, model):
    paths = records(cli, "tag", model, "--nbest", 27, text="the\nend\ncity\n")[0]["nbest"]
    kept = [path for path in paths if path["labels"][1] == "B-L"]
    for flags, text in [
        (["--keep-labels"], "the ?\nend B-L\ncity ?\n"),
        (["--allowed-column", 1], "the *\nend B-L\ncity B-L|I-L|O\n"),
    ]:
        (record,) = records(cli, "tag", model, *flags, text=text)
        assert record["labels"] == kept[0]["labels"]
        assert record["probability"] == pytest.approx(
            kept[0]["probability"] / sum(path["probability"] for path in kept)
        )


def test_the_given_labels_are_scored(cli, model):
    (record,) = records(cli, "tag", model, "--nbest", 9, text="the I-L\nend B-L\n")
    (given,) = (path for path in record["nbest"] if path["labels"] == ["I-L", "B-L"])
    assert record["given_log_probability"] == pytest.approx(given["log_probability"])


def test_contributions_add_up_to_the_score(cli, model):
    record = records(cli, "tag", model, "--explain")[1]
    assert sum(part["score"] for part in record["explanation"]) == pytest.approx(record["score"])
    assert record["score"] - record["log_partition"] == pytest.approx(record["log_probability"])
    lines = cli("crf", "tag", model, "--explain", input="東京\n都\nに\n").stdout.splitlines()
    parts = [line.split("\t")[1:] for line in lines if line.startswith("#")]
    assert [name for _, name in parts[:3]] == ["U:東京", "U:都", "after B-L"]
    assert sum(float(score) for score, _ in parts) == pytest.approx(record["score"], abs=1e-5)


def test_samples_follow_the_seed_and_not_the_threads(cli, model):
    def sample(*flags):
        return cli("crf", "tag", model, "--samples", 3, *flags, input="a\nb\n\n" * 500).stdout

    assert sample("--threads", 1) == sample("--threads", 3) != sample("--seed", 1)
    assert len(set(sample().split("\n\n")[::3])) > 3


def test_a_very_long_sequence_has_a_finite_log_probability(cli, model):
    (record,) = records(cli, "tag", model, text="new\n" * 20_000)
    assert len(record["labels"]) == 20_000
    assert math.isfinite(record["log_probability"])


def long_file(gap="\t"):
    """Two megabytes, with every kind of line that the reader's short cuts must leave alone."""
    choose = random.Random(0).choice
    words = ["the", "city", "東京", "都", "-Dash", "#1", "wow!", "，", "a" * 40]
    blanks = ["", "", "", " ", "\t", "\f", "\n", "\n-DOCSTART-\n", "\n# id = 7"]
    lines = []
    for _ in range(20_000):
        lines += [choose(words) + gap + "O" for _ in range(choose([1, 2, 7, 30]))]
        lines.append(choose(blanks))
    return "the" + gap + "O\n" + "\n".join(lines) + "\n"


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_long_file_gives_what_a_pipe_gives_on_any_threads(cli, model, tmp_path, gap):
    text = long_file(gap)
    (tmp_path / "long.txt").write_text(text)
    # A space at the end of each line, and a column of probabilities, take the general paths.
    spaced = text.replace(gap + "O\n", gap + "O \n")
    general = cli("crf", "tag", model, "--confidence", input=spaced).stdout
    expected = re.sub(r" (\t.*)\t[01]\.\d{6}$", r"\1", general, flags=re.MULTILINE)
    for threads in (1, 3):
        assert cli("crf", "tag", model, "long.txt", "--threads", threads).stdout == expected


def test_the_first_fault_of_a_long_file_is_named_after_all_before_it(cli, model, tmp_path):
    text = long_file()
    (tmp_path / "long.txt").write_text(text + 2 * ("\na\tb\tc\td\n\n" + text[:200_000] + "\tO\n"))
    result = cli("crf", "tag", model, "long.txt", "--threads", 4, status=1)
    assert f"long.txt:{text.count(chr(10)) + 2}: found 4 columns" in result.stderr
    assert cli("crf", "tag", model, input=text).stdout.startswith(result.stdout)


def test_answers_each_sequence_of_a_pipe_before_the_next_arrives(cli, model):
    command = [cli.path, "crf", "tag", cli.directory / model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(b"the\nend\n\n")
            process.stdin.flush()
            assert process.stdout.read(13) == b"the\tO\nend\tO\n\n"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--nbest", 0], 2, "--nbest must be from 1 to 100000"),
        (["--samples", 10**9], 2, "--samples must be from 1 to 1000000"),
        (["--nbest", 2, "--samples", 2], 2, "only with --json"),
        (["--forbid", "O,X"], 2, "two of the model's labels"),
        (["--scheme", "bioes"], 2, "do not follow the BIOES scheme"),
        (["--scheme", "bio", "--keep-labels"], 1, ":3: token 2 of this sequence: the constraints"),
    ],
)
def test_refusals_name_their_cause(cli, model, flags, status, message):
    text = "the O\n\nthe O\ncity I-L\n"
    assert message in cli("crf", "tag", model, *flags, input=text, status=status).stderr


def test_rank_puts_the_unfamiliar_first_whatever_the_length(cli, model):
    pool = "the\nend\n" * 30 + "\nunheard\n\ntokyo\ncity\n"
    ranking = records(cli, "rank", model, text=pool)
    assert len(ranking) == 3
    assert ranking[0] == {
        "sequence": 1,
        "line": 62,
        "length": 1,
        "priority": pytest.approx(math.log(3)),
        "text": "unheard",
    }
    assert cli("crf", "rank", model, "--top", 1, "--sequences", input=pool).stdout == "unheard\n\n"
    table = cli("crf", "rank", model, "--top", 1, input=pool).stdout
    assert table == "priority\tline\tlength\ttext\n1.098612\t62\t1\tunheard\n"
