"""python-crfsuite's and sklearn-crfsuite's interfaces on suitei's engine.

Either import `suitei.compat.pycrfsuite` or `suitei.compat.sklearn_crfsuite` in place of the
original, or call `install()` to have other people's code and old pickles use them too.
"""

import importlib
import importlib.util
import pkgutil
import sys
from types import ModuleType

__all__ = ["install"]

_PACKAGES = ("pycrfsuite", "sklearn_crfsuite")


def install() -> None:
    """Makes `import pycrfsuite` and `import sklearn_crfsuite` give suitei's, in this process.

    Call it before importing anything that uses them: a module that has already imported the
    originals keeps them.
    """
    for name in _PACKAGES:
        package = importlib.import_module(f"{__name__}.{name}")
        sys.modules[name] = package
        for submodule in pkgutil.iter_modules(package.__path__):
            if submodule.name == "scorers" and importlib.util.find_spec("sklearn") is None:
                continue
            alias = f"{name}.{submodule.name}"
            sys.modules[alias] = importlib.import_module(f"{__name__}.{alias}")


def __getattr__(name: str) -> ModuleType:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
