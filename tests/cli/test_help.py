import re
import shlex
import subprocess

import pytest


def help_pages(cli, *command):
    """The command's help and, in turn, that of each command below it."""
    page = cli(*command, "--help").stdout
    yield command, page
    listing = page.partition("Subcommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", listing, re.MULTILINE):
        yield from help_pages(cli, *command, name)


def test_every_help_has_an_example_that_uses_real_options(cli):
    pages = dict(help_pages(cli))
    assert {("regress", "fit"), ("crf", "train"), ("convert",)} <= pages.keys()
    for command, page in pages.items():
        examples = re.findall(r"\bsuitei ([^|\n]*)", page.partition("Example:\n")[2])
        calls = [shlex.split(example.rstrip("\\ ")) for example in examples]
        assert any(tuple(call[: len(command)]) == command for call in calls), command
        for call in calls:
            usage = (pages.get(tuple(call[:2])) or pages[call[0],]).partition("Example:\n")[0]
            options = [found[0] for word in call if (found := re.match(r"--[\w-]+|-[a-z]", word))]
            assert set(options) <= set(re.findall(r"--?[a-z][\w-]*", usage)), call


def test_options_are_described_within_80_columns(cli):
    for command, page in help_pages(cli):
        # Descriptions start at column 30. A long list of choices has a line of its own.
        described = re.findall(r"(?m)^(?:  -.{25} | {29}) \S.*", page)
        assert described
        assert max(map(len, described)) <= 80, command
    assert "(default: 0.95)" in " ".join(cli("regress", "fit", "--help").stdout.split())


def test_the_manual_has_every_option_of_every_command(cli):
    pages = dict(help_pages(cli))
    man = cli("manual").stdout.replace("\\-", "-")
    markdown = cli("manual", "--format", "markdown").stdout
    for command, page in pages.items():
        name = " ".join(("suitei", *command))
        options = set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", page)) - {"--help"}
        sections = [
            man.partition(f'.SH "{name}"' if command else ".SH SYNOPSIS")[2].partition(".SH")[0],
            markdown.partition(f"## {name}\n")[2].partition("\n## ")[0],
        ]
        for section in sections:
            assert section
            assert options <= set(re.findall(r"--[\w-]+", section)), name


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("suitei re", ["regress"]),
        ("suitei crf t", ["tag", "train", "tune"]),
        ("suitei crf train data.txt --estim", ["--estimate"]),
        ("suitei regress fit data.csv --estimate ", ["bayes", "map", "ml"]),
        ("suitei crf tag ", []),
    ],
)
def test_bash_completes(cli, line, wanted):
    words = line.split(" ")
    script = f"""{cli("completion").stdout}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _suitei
        echo "${{COMPREPLY[@]}}" """
    found = subprocess.check_output(["bash", "-c", script], text=True)
    assert sorted(found.split()) == wanted


def test_an_unknown_command_is_refused_by_name(cli):
    message = cli("wapiti", "update", "-m", "w", status=2).stderr
    assert "wapiti has no command 'update'\nhint: choose from train, label, dump" in message
    assert "suitei has no command 'fit'" in cli("fit", status=2).stderr
    assert "subcommand is required" in cli("crf", status=2).stderr
