"""The names, members and arguments of the Python reference, and of the packages it replaces."""

import importlib
import inspect

from show import same

import suitei

COMPAT = "suitei.compat.sklearn_crfsuite"
EXPORTING = [
    *(f"suitei{name}" for name in ("", ".crf", ".regression", ".metrics", ".dask")),
    *("suitei.compat", "suitei.compat.pycrfsuite", COMPAT),
]
UNLISTED = {
    f"{COMPAT}.metrics": "flat_accuracy_score flat_precision_score flat_recall_score flat_f1_score "
    "flat_fbeta_score flat_classification_report sequence_accuracy_score",
    f"{COMPAT}.scorers": "flat_accuracy sequence_accuracy",
    f"{COMPAT}.trainer": "LinePerIterationTrainer",
    f"{COMPAT}.utils": "flatten",
}
# Only suitei makes these, so their constructors are no part of the interface.
RESULTS = {"Comparison", "Dataset", "Evaluation", "Prediction", "Progress", "Summary"}


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("suitei")


def arguments(function):
    """Each way to pass an argument is a key, so that gaining one is no change."""
    ways = {}
    for position, (name, argument) in enumerate(inspect.signature(function).parameters.items()):
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            continue
        ways[name] = {"at": position} if argument.kind != argument.KEYWORD_ONLY else {}
        if argument.default is not argument.empty:
            ways[name]["optional"] = True
    return ways


def describe(value):
    if inspect.isfunction(value) or inspect.ismethod(value):
        return arguments(value)
    if not inspect.isclass(value):
        return {}
    if issubclass(value, Exception):
        return {base.__name__: True for base in value.__mro__}
    names = {name for base in value.__mro__ if is_ours(base) for name in vars(base)}
    names |= set(getattr(value, "__dataclass_fields__", ()))
    names.discard("set_fit_request")  # scikit-learn's own
    public = {
        name: describe(getattr(value, name, None)) for name in sorted(names) if name[0] != "_"
    }
    if value.__name__ not in RESULTS and not issubclass(value, tuple):
        public["()"] = arguments(value)
    return public


for path in EXPORTING:
    module = importlib.import_module(path)
    same(path, {name: describe(getattr(module, name)) for name in module.__all__})
for path, names in UNLISTED.items():
    module = importlib.import_module(path)
    same(path, {name: describe(getattr(module, name)) for name in names.split()})
same("version", [isinstance(text, str) for text in (suitei.__version__, suitei.simd_target())])
