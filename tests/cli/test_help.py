import re
import shlex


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
            options = [word.partition("=")[0] for word in call if re.match(r"--?[a-z]", word)]
            assert set(options) <= set(re.findall(r"--?[a-z][\w-]*", usage)), call
