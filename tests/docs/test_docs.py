"""Runs the manual: each page's sh, python and cpp blocks in order, in a scratch folder.

A `text` block that is the next after one of those, under the same heading, shows its output.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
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


def is_printed(shown, output):
    """The amount of white space does not matter, and `...` stands for anything."""
    parts = (r"\s+".join(map(re.escape, part.split())) for part in shown.split("..."))
    return re.search(rf"(?<!\S){'.*?'.join(parts)}(?!\S)", output, re.DOTALL)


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


def test_the_site_builds_with_no_broken_link(cli):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", cli.directory]
    subprocess.run(command, cwd=ROOT, check=True)
    shown = {
        "reference/command-line": "--segmenter",
        "reference/python": "Regression.predict_interval",
        "reference/cpp": "allow_streaming",
        "internals/mathematics-regression": "<mfrac>",
    }
    for page, text in shown.items():
        assert text in (cli.directory / f"{page}.html").read_text("utf-8")


def test_shown_output_must_be_what_is_printed():
    page = "```sh\nrun\n```\n\nprints\n\n```text\na  1.5\n...\nz\n```\n\n```text\na file\n```\n"
    (shown,) = shown_outputs(page)
    assert is_printed(shown, "a\t1.5\nb 2\nz\n")
    assert not is_printed(shown, "a\t1.6\nb 2\nz\n")
    assert not is_printed("a 1.5", "a 1.57\n")


def test_a_failing_block_fails_its_page_unless_marked(cli):
    page = "```python\nx = 1\n```\n\n{}```sh\nfalse | cat\n```\n\n```python\nprint(x)\n```\n"
    assert '_page.py", line 6' in run_page(page.format(""), cli).stderr
    assert run_page(page.format("<!-- not run -->\n"), cli).stdout == "1\n"
