"""Runs the manual: each page's sh, python and cpp blocks in order, in a scratch folder.

A `text` block that is the next after one of those, under the same heading, shows lines that it
prints.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("README*.md", "CONTRIBUTING.md", "docs/**/*.md", "examples/*.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(
    r"(?P<skip><!-- not run -->\s*)?^(?P<indent> *)```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?)")


class Block(NamedTuple):
    language: str
    code: str
    line: int


def runnable_blocks(text):
    for match in FENCE.finditer(text):
        language = match["language"]
        code = re.sub(f"(?m)^{match['indent']}", "", match["code"])
        is_program = language == "cpp" and "int main(" in code
        if not match["skip"] and (language in ("sh", "python") or is_program):
            yield Block(language, code, text.count("\n", 0, match.start("code")))


def shown_outputs(text):
    for before, block in itertools.pairwise(FENCE.finditer(text)):
        follows = (
            any(runnable_blocks(before[0])) and "\n#" not in text[before.end() : block.start()]
        )
        if follows and block["language"] == "text" and not block["skip"]:
            yield block["code"]


def agrees(shown, printed):
    """Sums depend on the processor and the threads, so a decimal may differ by 1 part in 10,000, or
    by 1 in its last place if that is the third or a later one."""
    if shown == printed:
        return True
    if not (DECIMAL.fullmatch(shown) and DECIMAL.fullmatch(printed)):
        return False
    number = Decimal(shown)
    last_place = number.as_tuple().exponent
    rounding = Decimal(10) ** last_place if last_place <= -3 else 0
    return abs(Decimal(printed) - number) <= max(abs(number) / 10_000, rounding)


def is_printed(shown, output):
    """Whether the shown words stand together in the output, with any white space between them."""
    wanted, printed = ([DECIMAL.split(word) for word in text.split()] for text in (shown, output))
    return any(
        all(
            len(word) == len(other) and all(map(agrees, word, other))
            for word, other in zip(wanted, printed[start:], strict=False)
        )
        for start in range(len(printed) - len(wanted) + 1)
    )


def cpp_command(program):
    """Compiles standard input against the library beside the program, and runs the result."""
    paths = shlex.join([f"-I{ROOT / 'include'}", f"-L{program.parent}"])
    libraries = "$(pkg-config --libs fmt libhwy re2 libutf8proc libxxhash zlib)"
    return f"c++ -std=c++20 -Wall -Werror -x c++ - {paths} -lsuitei {libraries} && ./a.out"


def page_script(blocks, program):
    """One Python script, so that a page's Python blocks share names. Lines match the page's."""
    script = "import subprocess as _subprocess"
    for language, code, line in blocks:
        script += "\n" * (line - script.count("\n"))
        if language == "python":
            script += code
            continue
        command, source = (code, "") if language == "sh" else (cpp_command(program), code)
        # A command cut short by `head` has not failed.
        strict = "-ec" if "| head" in command else "-eo pipefail -c"
        arguments = ["bash", *strict.split(), command]
        script += f"_subprocess.run({arguments!r}, input={source.encode()!r}, check=True)"
    return script + "\n"


def run_page(text, cli):
    script = cli.directory / "_page.py"
    script.write_text(page_script(runnable_blocks(text), cli.path), "utf-8")
    folders = [cli.path.parent, Path(sys.executable).parent, os.environ["PATH"]]
    return subprocess.run(
        [sys.executable, script],
        cwd=cli.directory,
        env={**os.environ, "PATH": os.pathsep.join(map(str, folders))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(runnable_blocks((ROOT / page).read_text("utf-8")))]
)
def test_page_runs(page, cli, examples):
    shutil.copytree(examples, cli.directory / "examples")
    text = (ROOT / page).read_text("utf-8")
    result = run_page(text, cli)
    assert result.returncode == 0, result.stderr
    for shown in shown_outputs(text):
        assert is_printed(shown, result.stdout + result.stderr), result.stdout


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    text = FENCE.sub("", (ROOT / page).read_text("utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", re.sub(r"`[^`\n]*`", "", text))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_commands_fit_the_page(page):
    blocks = FENCE.finditer((ROOT / page).read_text("utf-8"))
    code = "".join(block["code"] for block in blocks if block["language"] == "sh")
    assert [line for line in code.splitlines() if len(line) > 90] == []


def test_the_site_builds_with_no_broken_link(cli):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", cli.directory]
    subprocess.run(command, cwd=ROOT, check=True)
    shown = {
        "reference/command-line": "--segmenter",
        "reference/python": "Regression.predict_interval",
        "reference/cpp": "allow_streaming",
        "internals/mathematics-regression": "<mfrac>",
        "guide/groups": ">(1 | g)</code></td>",
    }
    for page, text in shown.items():
        assert text in (cli.directory / f"{page}.html").read_text("utf-8")


def test_shown_output_must_be_what_is_printed():
    page = "```sh\nrun\n```\n\nprints\n\n```text\na  1.5\nz\n```\n\n```text\na file\n```\n"
    (shown,) = shown_outputs(page)
    assert is_printed(shown, "first\na\t1.5\nz\nlast\n")
    assert not is_printed(shown, "a\t1.6\nz\n")
    assert not is_printed(shown, "a\t1.57\nz\n")
    assert not is_printed(shown, "a\t1.5\nb 2\nz\n")
    assert not is_printed(shown, "a\t1.5\n")


@pytest.mark.parametrize(
    ("shown", "near", "far"),
    [
        ("Naha,20,196.79074,", "Naha,20,196.79901,", "Naha,20,196.82,"),
        ("Naha,20,196.79074,", "Naha,20,196.79,", "Naha,21,196.79074,"),
        ("p=0.974", "p=0.975", "p=0.976"),
        ("-0.0242", "-0.0241", "0.0242"),
        ("1.87e-52", "1.88e-52", "1.87e-51"),
    ],
)
def test_shown_numbers_have_a_tolerance(shown, near, far):
    assert is_printed(shown, near)
    assert not is_printed(shown, far)


def test_a_failing_block_fails_its_page_unless_marked(cli):
    page = "```python\nx = 1\n```\n\n{}```sh\nfalse | cat\n```\n\n```python\nprint(x)\n```\n"
    assert '_page.py", line 6' in run_page(page.format(""), cli).stderr
    assert run_page(page.format("<!-- not run -->\n"), cli).stdout == "1\n"
