"""Runs each release's programs on today's build, and compares their output with the recordings."""

import csv
import io
import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = sorted(path for path in HERE.glob("*/programs/*") if path.suffix in (".sh", ".py"))
# Relative and absolute. Text has six digits, of which the last may round either way.
TOLERANCES = {"same": (1e-9, 1e-10), "near": (1e-4, 1e-3)}
TEXT_TOLERANCE = 1.1e-6
# These depend on the wording, the machine or the optimiser's path, under any rule.
FREE_KEYS = {"message", "seconds", "serial_share", "iterations", "active_features"}


def number_or_text(text):
    return float(text) if re.fullmatch(r"[-+]?\d+\.?\d*(e[-+]?\d+)?", text) else text


def parse(form, text):
    if form == "json":
        values, rest = [], text
        while rest := rest.lstrip():
            value, end = json.JSONDecoder().raw_decode(rest)
            values.append(value)
            rest = rest[end:]
        return values
    if form == "text":
        parts = [re.split(r"([-+]?\d+\.\d+)", line) for line in text.splitlines()]
        return [list(map(number_or_text, line)) for line in parts]
    header, *rows = csv.reader(io.StringIO(text), delimiter={"csv": ",", "tsv": "\t"}[form])
    return [dict(zip(header, map(number_or_text, row), strict=True)) for row in rows]


def kind_of(value):
    return float if type(value) is int else type(value)


def differences(old, new, tolerance, where=""):
    """Where `new` fails to give what `old` gave. With no tolerance, only keys and types count."""
    if old is None and not tolerance:
        return
    if kind_of(old) is not kind_of(new):
        yield f"{where} was {old!r}, and is {new!r}"
    elif isinstance(old, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{where} has lost {key!r}"
            elif key == "warnings":
                yield from lost_warnings(value, new[key], tolerance, where)
            else:
                inner = None if key in FREE_KEYS else tolerance
                yield from differences(value, new[key], inner, f"{where}.{key}")
    elif isinstance(old, list):
        if len(old) != len(new) and (tolerance or not new):
            yield f"{where} had {len(old)} items, and has {len(new)}"
        for at, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, tolerance, f"{where}[{at}]")
    elif tolerance and not agree(old, new, *tolerance):
        yield f"{where} was {old!r}, and is {new!r}"


def agree(old, new, relative, absolute):
    if kind_of(old) is not float:
        return old == new
    both_nan = math.isnan(old) and math.isnan(new)
    return both_nan or math.isclose(old, new, rel_tol=relative, abs_tol=absolute)


def lost_warnings(old, new, tolerance, where):
    """More may come, in any order. Codes stay; plain text may say anything."""
    for warning in old:
        is_text = isinstance(warning, str)
        if is_text and not tolerance and not new:
            continue
        inner = None if is_text else TOLERANCES["same"]
        if all(any(differences(warning, candidate, inner)) for candidate in new):
            yield f"{where} has lost the warning {warning!r}"


def sections(transcript):
    return re.findall(r"(?ms)^== (\w+) (\w+) ([^\n]*)\n(.*?)(?=^== |\Z)", transcript)


def breaks(recorded, transcript):
    old_sections, new_sections = sections(recorded), sections(transcript)
    assert [old[:3] for old in old_sections] == [new[:3] for new in new_sections]
    for (rule, form, title, old), (*_, new) in zip(old_sections, new_sections, strict=True):
        tolerance = TOLERANCES.get(rule)
        if tolerance and form in ("text", "tsv"):
            tolerance = (tolerance[0], max(tolerance[1], TEXT_TOLERANCE))
        yield from differences(parse(form, old), parse(form, new), tolerance, f"{title}: ")


def run(program, cli):
    for folder in ("data", "models"):
        shutil.copytree(program.parents[1] / folder, cli.directory / folder)
    paths = {"PATH": [cli.path.parent, HERE], "PYTHONPATH": [HERE]}
    environment = os.environ | {
        name: os.pathsep.join(map(str, [*folders, *filter(None, [os.environ.get(name)])]))
        for name, folders in paths.items()
    }
    result = subprocess.run(
        ["bash" if program.suffix == ".sh" else sys.executable, program],
        cwd=cli.directory,
        env=environment | {"PYTHONUTF8": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    reached = [title for _, _, title, _ in sections(result.stdout)[-1:]]
    if result.returncode != 0:
        pytest.fail(f"at or after {reached}:\n{result.stderr[-2000:]}", pytrace=False)
    return result.stdout


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parts[-3]}/{path.name}")
def test_a_program_prints_what_it_did(program, cli):
    transcript = run(program, cli)
    recording = program.parents[1] / "recorded" / f"{program.name}.txt"
    if not recording.exists():
        recording.parent.mkdir(exist_ok=True)
        recording.write_text(transcript, "utf-8")
        pytest.fail(f"there was no recording; read {recording}, and commit it")
    assert sections(transcript)
    found = list(breaks(recording.read_text("utf-8"), transcript))
    if found:
        pytest.fail("\n".join(found[:30]), pytrace=False)


WARNED = '{"warnings": [{"code": "a", "message": "old"}]}'


@pytest.mark.parametrize(
    ("heading", "old", "allowed", "broken"),
    [
        ("same json", '{"a": 1}', '{"b": 2, "a": 1.0}', '{"b": 1}'),
        ("same json", "[0.5]", "[0.500000000001]", "[0.50000001]"),
        ("same json", "[1, NaN]", "[1, NaN]", "[1, 2]"),
        ("same json", "[1]", "[1]", "[1, 1]"),
        ("same json", "[1]", "[1]", "[true]"),
        ("same json", "1 2", "1\n2", "1"),
        ("same json", '{"seconds": 1}', '{"seconds": 2}', '{"seconds": "2"}'),
        ("shape json", WARNED, WARNED.replace("old", "new"), WARNED.replace('"a"', '"b"')),
        ("same json", '{"warnings": ["a"]}', '{"warnings": ["b", "c"]}', '{"warnings": []}'),
        ("near json", "20", "20.001", "20.01"),
        ("shape json", '[{"a": 1}]', '[{"a": 2}, {"a": 3}]', '[{"b": 1}]'),
        ("shape json", '{"a": [1], "b": null}', '{"a": [2], "b": 1}', '{"a": [], "b": null}'),
        ("same csv", "a,b\n1,\n", "a,c,b\n1.0,x,\n", "a,b\n1,missing\n"),
        ("same text", "a\tO/0.250000\n", "a\tO/0.250001\n", "a O/0.250000\n"),
        ("same text", "status 1\n", "status 1\n", "status 2\n"),
    ],
)
def test_the_rules_allow_additions_and_catch_breaks(heading, old, allowed, broken):
    old, allowed, broken = (f"== {heading} title\n{text}" for text in (old, allowed, broken))
    assert not any(breaks(old, allowed))
    assert any(breaks(old, broken))
