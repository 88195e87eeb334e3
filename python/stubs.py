"""usage: stubs.py MODULE_FILE DIRECTORY    Writes the type stubs of suitei._core."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from nanobind.stubgen import StubGen


def load(path: str) -> ModuleType:
    """Loads the extension alone, since the package around it may not be installed yet."""
    spec = importlib.util.spec_from_file_location("suitei._core", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def stub_of(module: ModuleType) -> str:
    generator = StubGen(module, include_private=True, quiet=True)
    generator.put(module)
    return f"# mypy: ignore-errors\nimport os, typing\n{generator.get()}"


def keywords(name: str, *structs: Any) -> str:
    """A TypedDict of the options that the structs declare, for `**options: Unpack[name]`."""
    fields = [
        f"    {option}: {kind.replace('Iterable', 'typing.Iterable')} | None\n"
        for struct in structs
        for option, kind, _, _ in struct().describe()
    ]
    return f"\nclass {name}(typing.TypedDict, total=False):\n{''.join(fields)}"


def main(module_file: str, directory: str) -> None:
    core = load(module_file)
    stubs = {"__init__": stub_of(core)}
    stubs |= {
        name: stub_of(part) for name, part in vars(core).items() if isinstance(part, ModuleType)
    }
    stubs["crf"] += keywords(
        "CRFParameters",
        core.crf.TrainOptions,
        core.crf.TaggerOptions,
        core.crf.TextOptions,
        core.crf.TrainingJob,
    )
    Path(directory).mkdir(parents=True, exist_ok=True)
    for name, text in stubs.items():
        Path(directory, f"{name}.pyi").write_text(text, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
