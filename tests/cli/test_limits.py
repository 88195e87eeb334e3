"""Input past each limit gets a refusal that names the limit, in little time and memory."""

import gzip
import re
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LIMITS = re.findall(r"constexpr \S+ (\w+) =", (ROOT / "include/suitei/limits.h").read_text())
GIB = 1 << 30


def lines(pattern, count):
    return "".join(pattern.format(n) + "\n" for n in range(count))


def fit(formula):
    return f"suitei regress fit table.csv {shlex.quote(formula)}"


TRAIN = "suitei crf train words.txt -o out.suitei"
TRAIN_FROM_PIPE = "suitei crf train - -o out.suitei"
WITH_TEMPLATE = f"{TRAIN} --template input"

# By limit: a shell command, the text of the file `input`, and what the refusal must say.
PAST_LIMIT = {
    "line_bytes": (f"yes | tr -d '\\n' | {TRAIN_FROM_PIPE}", "", "longer than 64 MiB"),
    "expanded_bytes": ("suitei crf tag bomb.gz words.txt", "", "500 times"),
    "expansion_ratio": ("suitei regress predict bomb.gz table.csv", "", "500 times"),
    "threads": (f"{TRAIN} --threads 1025", "", "1024"),
    "table_columns": ("suitei regress fit input 'y ~ .'", "y" + ",x" * 100_000, "100000 columns"),
    "formula_depth": (fit("y ~ " + "(" * 50_000 + "x" + ")" * 50_000), "", "100 deep"),
    "polynomial_degree": (fit("y ~ poly(x, 101)"), "", "100"),
    "regression_terms": (fit("y ~ poly(x, 100) * poly(z, 100)"), "", "10000 columns"),
    "compared_formulas": (
        "suitei regress compare table.csv 'y ~ poly(x, 1:15) + poly(z, 1:15)'",
        "",
        "200 formulas",
    ),
    "crf_labels": (f"{TRAIN_FROM_PIPE} <input", lines("a L{}\n", 10_001), "10000 labels"),
    "crf_features": (
        f"{TRAIN_FROM_PIPE} --template pairs.template --features all <input",
        lines("w{0} L{0}", 2_000),
        "7996000000 features",
    ),
    "crf_draws": (f"{TRAIN} --estimate bayes --draws 10001", "", "10000"),
    "crf_columns": (f"{TRAIN_FROM_PIPE} <input", "a " * 1_001 + "X\n", "1000 columns"),
    "sequence_bytes": (f"yes {'a' * 1000}' X' | {TRAIN_FROM_PIPE}", "", "longer than 1 GiB"),
    "template_bytes": (f"yes '# comment' | {TRAIN} --template -", "", "larger than 1 MiB"),
    "template_rules": (WITH_TEMPLATE, lines("U{}:%x[0,0]", 10_001), "10000 rules"),
    "template_offset": (WITH_TEMPLATE, "U:%x[-1001,0]\n", "1000"),
    "template_expressions": (WITH_TEMPLATE, lines('u:%t[0,0,"a{}"]', 1_001), "1000"),
    "expression_bytes": (WITH_TEMPLATE, f'u:%t[0,0,"{"a" * 257}"]\n', "256 bytes"),
    "crf_nbest": (f"{TRAIN} && suitei crf tag out.suitei words.txt --nbest 100001", "", "100000"),
    "crf_samples": (
        f"{TRAIN} && suitei crf tag out.suitei words.txt --samples 1000001",
        "",
        "1000000",
    ),
    "document_bytes": (
        f"""(echo '{{"text":'; yes '"a",') | {TRAIN_FROM_PIPE} --format spans""",
        "",
        "larger than 64 MiB",
    ),
    "json_depth": (f"{TRAIN_FROM_PIPE} --format spans <input", '{"a":' * 200, "100 deep"),
    "name_bytes": (f"{TRAIN} --lexicon input", "a" * 1001, "1000 bytes"),
    "name_types": (f"{TRAIN} --lexicon input", lines("a{0}\tT{0}", 1001), "1000 types"),
    "vector_dimensions": (f"{TRAIN} --vectors input", "a" + " 1" * 4097, "4096 numbers"),
    # Too long for a command line.
    "formula_bytes": (
        'python -c "import pandas, suitei; '
        "suitei.Regression(formula=open('input').read()).fit(pandas.read_csv('table.csv'))\"",
        "y ~ x" + " + x" * 300_000,
        "1048576 bytes",
    ),
}


@pytest.fixture
def refusal(cli):
    """Runs a shell command that must fail within 30 s of CPU and a cap on its memory."""
    (cli.directory / "table.csv").write_text("x,z,y\n0,1,1.5\n1,0,2.5\n2,5,4.5\n3,2,7.5\n")
    (cli.directory / "words.txt").write_text("a X\nb Y\n")
    (cli.directory / "pairs.template").write_text("B%x[0,0]\n")
    (cli.directory / "bomb.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * 10_000)

    def run(command, text="", memory=GIB):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

        (cli.directory / "input").write_text(text)
        folders = f"{cli.path.parent}:{Path(sys.executable).parent}"
        result = subprocess.run(
            ["bash", "-c", f"PATH={shlex.quote(folders)}:$PATH; {command}"],
            cwd=cli.directory,
            capture_output=True,
            encoding="utf-8",
            preexec_fn=cap,
            check=False,
        )
        assert result.returncode in (1, 2), result.stderr
        return result.stderr

    return run


@pytest.mark.parametrize("limit", LIMITS)
def test_input_past_a_limit_is_refused(refusal, limit):
    command, text, message = PAST_LIMIT[limit]
    memory = 4 * GIB if limit == "sequence_bytes" else GIB
    assert message in refusal(command, text, memory)


def test_a_column_of_identifiers_meets_the_limit_on_terms(refusal):
    table = "y,id\n" + lines("{0},a{0}", 200_000)
    assert "10000" in refusal("suitei regress fit input 'y ~ id'", table, 2 * GIB)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        (f"{TRAIN_FROM_PIPE} --features all <input", lines("w{0} L{0}", 5_000)),
        (fit("y ~ rbf(x, 9000)"), ""),
    ],
    ids=["crf", "regression"],
)
def test_work_too_large_for_memory_says_how_much_it_needs(refusal, command, text):
    assert re.search(r"needs about [\d.]+ [MGT]B of memory", refusal(command, text))


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/reference/formats.md").read_text("utf-8")
    assert [limit for limit in LIMITS if f"`{limit}`" not in page] == []
