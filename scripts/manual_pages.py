"""MkDocs hooks: fill the reference pages from the source, and turn TeX into MathML."""

import html
import importlib
import inspect
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert

ROOT = Path(__file__).resolve().parent.parent
MODULES = ["", ".regression", ".crf", ".metrics", ".lattice", ".dask"]


def command_line() -> Iterator[str]:
    program = os.environ.get("SUITEI_PROGRAM", ROOT / "build/release/suitei")
    page = subprocess.check_output([program, "manual", "--format", "markdown"], encoding="utf-8")
    yield page.partition("\n")[2]


def signature(name: str, value: Any) -> str:
    try:
        return name + re.sub(r"(: |-> )'([^']*)'|self(, )?", r"\1\2", str(inspect.signature(value)))
    except (TypeError, ValueError):
        return name


def entry(heading: str, name: str, value: Any) -> str:
    text = f'{signature(name, value)}\n"""{inspect.getdoc(value) or ""}"""'.removesuffix('\n""""""')
    return f"{heading} {name}\n\n```python\n{text}\n```"


def python() -> Iterator[str]:
    seen = set()
    for module in (importlib.import_module("suitei" + name) for name in MODULES):
        yield f"## {module.__name__}\n\n{inspect.getdoc(module)}"
        own = (
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        )
        for name in getattr(module, "__all__", sorted(own)):
            value = getattr(module, name)
            if name.startswith("_") or not callable(value) or value in seen:
                continue
            seen.add(value)
            yield entry("###", name, value)
            for member, method in inspect.getmembers(value) if inspect.isclass(value) else ():
                defined = method.fget if isinstance(method, property) else method
                is_ours = str(getattr(defined, "__module__", "")).startswith("suitei")
                if is_ours and not member.startswith("_"):
                    yield entry("####", f"{name}.{member}", method)


def cpp() -> Iterator[str]:
    for header in sorted((ROOT / "include").rglob("*.h"), key=lambda path: (len(path.parts), path)):
        code = re.sub(r"(?m)^#.*\n+|^ private:\n(?s:.*?)(?=^};)", "", header.read_text("utf-8"))
        yield f"## {header.relative_to(ROOT / 'include')}\n\n```cpp\n{code}```"


def on_page_markdown(markdown: str, **_: object) -> str:
    parts = {"command line": command_line, "python": python, "cpp": cpp}
    return re.sub(r"<!-- generated: (.*) -->", lambda m: "\n\n".join(parts[m[1]]()), markdown)


def on_page_content(content: str, **_: object) -> str:
    def mathml(match: re.Match[str]) -> str:
        return str(
            convert(html.unescape(match[2]), display="inline" if match[1] == "(" else "block")
        )

    return re.sub(r'(?s)(?<=class="arithmatex">)\\([(\[])(.*?)\\[)\]](?=</)', mathml, content)
