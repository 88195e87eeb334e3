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
from numpy.typing import ArrayLike

ROOT = Path(__file__).resolve().parent.parent
MODULES = ["", ".regression", ".crf", ".metrics", ".lattice", ".dask"]
LINE = 90


def command_line() -> Iterator[str]:
    program = os.environ.get("SUITEI_PROGRAM", ROOT / "build/release/suitei")
    page = subprocess.check_output([program, "manual", "--format", "markdown"], encoding="utf-8")
    yield page.partition("\n")[2]


def signature(name: str, value: Any) -> str:
    """As it would be written in Python, with a parameter on each line if one line is too long."""
    try:
        found = inspect.signature(value)
    except (TypeError, ValueError):
        return name
    parameters = [each for each in found.parameters.values() if each.name != "self"]
    text = name + str(found.replace(parameters=parameters))
    text = re.sub(r"(: |-> )'([^']*)'", r"\1\2", text)
    array_like = inspect.formatannotation(ArrayLike)
    text = text.replace(array_like[:-1] + ", NoneType]", "ArrayLike | None")
    text = re.sub(r"~_\w+", "Self", text.replace(array_like, "ArrayLike"))
    text = re.sub(r"\b(collections\.abc|typing|numpy\.typing|suitei[\w.]*)\.(?=[A-Z])", "", text)
    text = re.sub(r"numpy\.ndarray\[.*?numpy\.dtype\[([\w.]+)\]\]", r"NDArray[\1]", text)
    if len(text) <= LINE or not parameters:
        return text
    head, _, result = text.removeprefix(name + "(").rpartition(")")
    starts = "|".join(rf"\*{{0,2}}{each.name}\b(?=[:=,]|$)" for each in parameters)
    lines = re.split(rf", (?={starts}|[*/](?:,|$))", head)
    return name + "(\n" + "".join(f"    {line},\n" for line in lines) + ")" + result


def prose(docstring: str) -> str:
    """A docstring as Markdown: each section such as `Args:` becomes a list."""

    def section(match: re.Match[str]) -> str:
        items = re.sub(r"(?m)^    (\w[\w, ]*):", r"- `\1`:", re.sub(r"\n {8,}", " ", match[2]))
        return f"{match[1]}:\n\n{items}"

    text = re.sub(r"(?m)^(Args|Attributes):\n((?:    .*\n?)+)", section, docstring)
    # Outside code, brackets and stars are mathematics and not markup.
    return re.sub(r"(`[^`]*`|^    .*)|([][*$])", lambda m: m[1] or "\\" + m[2], text, flags=re.M)


def entry(heading: str, name: str, value: Any) -> str:
    code = f"```python\n{signature(name, value)}\n```\n\n" if callable(value) else ""
    return f"{heading} {name}\n\n{code}{prose(inspect.getdoc(value) or '')}"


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


def mathml(match: re.Match[str]) -> str:
    tex = html.unescape(match[2])
    # The converter leaves out the spaces that TeX puts round a named function or a tilde.
    tex = re.sub(r"(?<=[\w})])\s*(?=\\(log|sinh)\b)", r"\\,", tex)
    tex = re.sub(r"(\\(log|sinh))\b(?!\s*(\(|\\,|\\det))", r"\1\\,", tex)
    tex = tex.replace(r"\lvert", r"\left|").replace(r"\rvert", r"\right|")
    markup = str(convert(tex, display="inline" if match[1] == "(" else "block"))
    return re.sub(r"<m[io]>(~|&#x0007E;)</m[io]>", "<mo>&#x223C;</mo>", markup)


def on_page_content(content: str, **_: object) -> str:
    # GitHub needs a backslash before a bar in a table's code, and Python-Markdown would print it.
    content = re.sub(r"(?s)<table>.*?</table>", lambda m: m[0].replace("\\|", "|"), content)
    content = re.sub(r"<code>(?=[^<\n]{1,24}</code>)", '<code class="short">', content)
    return re.sub(r'(?s)(?<=class="arithmatex">)\\([(\[])(.*?)\\[)\]](?=</)', mathml, content)
