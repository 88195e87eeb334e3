"""Imported by the Python programs. README.md explains the three rules."""

import functools
import json
import warnings
from fractions import Fraction

import numpy as np


def _plain(value):
    """As JSON, keeping what a caller relies on: a tuple unpacks, and an array has a shape."""
    if isinstance(value, np.ndarray):
        return {"array": _plain(value.tolist())}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Fraction):
        return float(value)
    if isinstance(value, tuple):
        names = getattr(value, "_fields", None)
        positions = {"positions": {name: at for at, name in enumerate(names)}} if names else {}
        return positions | {"tuple": _plain(list(value))}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return value


def _section(rule, title, value):
    print(f"== {rule} json {title}")
    print(json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":")))


same, near, shape = (functools.partial(_section, rule) for rule in ("same", "near", "shape"))


def members(value, names):
    return {name: getattr(value, name) for name in names.split()}


def raises(kind, action):
    try:
        action()
    except kind:
        return
    raise AssertionError(f"expected {kind}")


def warns(kind, action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    assert any(issubclass(warning.category, kind) for warning in caught), f"expected {kind}"
