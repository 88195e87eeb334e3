"""CRFsuite's trainers and parameters, and what they mean to suitei's trainer."""

import re
from typing import NamedTuple, TypeAlias

import numpy as np

from suitei._core import crf as core

Value: TypeAlias = bool | int | float | str


class Parameter(NamedTuple):
    default: Value
    help: str


class Algorithm(NamedTuple):
    core_name: str
    title: str
    parameters: dict[str, Parameter]


_FEATURES = {
    "feature.minfreq": Parameter(0.0, "Drops features whose values sum to less than this."),
    "feature.possible_states": Parameter(False, "Pairs every attribute with every label."),
    "feature.possible_transitions": Parameter(False, "Gives every pair of labels a weight."),
}
_C2 = Parameter(1.0, "The weight of the L2 penalty.")
_PERIOD = Parameter(10, "Over how many iterations the improvement is measured.")
_DELTA = "Stops when `period` iterations lower the objective by less than this share of it."
_EPOCHS = {
    "max_iterations": Parameter(100, "The most passes over the data."),
    "epsilon": Parameter(0.0, "Stops when the mean loss of a pass falls to this."),
}
_UNUSED = "Accepted for compatibility; suitei has one line search, which needs no settings."

ALGORITHMS = {
    "lbfgs": Algorithm(
        "lbfgs",
        "L-BFGS optimization",
        {
            **_FEATURES,
            "c1": Parameter(0.0, "The weight of the L1 penalty."),
            "c2": _C2,
            "max_iterations": Parameter(2**31 - 1, "The most iterations of L-BFGS."),
            "num_memories": Parameter(6, "How many past steps approximate the inverse Hessian."),
            "epsilon": Parameter(1e-5, "Stops when |gradient| <= epsilon * max(1, |weights|)."),
            "period": _PERIOD,
            "delta": Parameter(1e-5, _DELTA),
            "linesearch": Parameter("MoreThuente", _UNUSED),
            "max_linesearch": Parameter(20, _UNUSED),
        },
    ),
    "l2sgd": Algorithm(
        "sgd",
        "Stochastic Gradient Descent (SGD)",
        {
            **_FEATURES,
            "c2": _C2,
            "max_iterations": Parameter(1000, "The most passes over the data."),
            "period": _PERIOD,
            "delta": Parameter(1e-6, _DELTA),
            "calibration.eta": Parameter(0.1, "The first learning rate to try."),
            "calibration.rate": Parameter(2.0, "The factor between the learning rates tried."),
            "calibration.samples": Parameter(1000, "How many sequences a trial uses."),
            "calibration.candidates": Parameter(10, "How many good rates to find each way."),
            "calibration.max_trials": Parameter(20, "The most learning rates to try."),
        },
    ),
    "averaged-perceptron": Algorithm("perceptron", "Averaged perceptron", {**_FEATURES, **_EPOCHS}),
    "passive-aggressive": Algorithm(
        "passive_aggressive",
        "Passive Aggressive",
        {
            **_FEATURES,
            "type": Parameter(1, "0 has no slack, 1 caps each step at c, and 2 damps it by c."),
            "c": Parameter(1.0, "How aggressive a step may be."),
            "error_sensitive": Parameter(True, "Asks for a wider margin after more errors."),
            "averaging": Parameter(True, "Keeps the mean of the weights over all updates."),
            **_EPOCHS,
        },
    ),
    "arow": Algorithm(
        "arow",
        "Adaptive Regularization of Weights (AROW)",
        {
            **_FEATURES,
            "variance": Parameter(1.0, "The initial variance of each weight."),
            "gamma": Parameter(1.0, "How slowly the variances shrink."),
            **_EPOCHS,
        },
    ),
}
ALGORITHMS["ap"] = ALGORITHMS["averaged-perceptron"]
ALGORITHMS["pa"] = ALGORITHMS["passive-aggressive"]

_INTEGER = re.compile(r"\s*[+-]?\d+", re.ASCII)
_REAL = re.compile(r"\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)", re.ASCII | re.IGNORECASE)


def convert(value: object, like: Value) -> Value:
    """Reads `str(value)` as C's atoi and atof do: its longest numeric prefix, or else 0."""
    text = str(int(value) if isinstance(value, bool | np.bool_) else value)
    if isinstance(like, str):
        return text
    if isinstance(like, float):
        return float(match[0]) if (match := _REAL.match(text)) else 0.0
    number = int(match[0]) if (match := _INTEGER.match(text)) else 0
    return type(like)(max(-(2**31), min(number, 2**31 - 1)))


_TRAIN_OPTIONS = {
    "feature.minfreq": "min_value_sum",
    "c1": "c1",
    "c2": "c2",
    "max_iterations": "max_iterations",
    "num_memories": "memories",
}
_ONLINE_OPTIONS = {
    "calibration.eta": "calibration_eta",
    "calibration.rate": "calibration_rate",
    "calibration.samples": "calibration_samples",
    "calibration.candidates": "calibration_candidates",
    "calibration.max_trials": "calibration_max_trials",
    "c": "pa_c",
    "error_sensitive": "pa_error_sensitive",
    "averaging": "pa_averaging",
    "variance": "arow_variance",
    "gamma": "arow_gamma",
}


def train_options(algorithm: Algorithm, values: dict[str, Value]) -> core.TrainOptions:
    def renamed(names: dict[str, str]) -> dict[str, Value]:
        return {names[name]: values[name] for name in names.keys() & values.keys()}

    options = core.TrainOptions(
        algorithm=algorithm.core_name,
        features="all" if values["feature.possible_states"] else "observed",
        transitions="all" if values["feature.possible_transitions"] else "observed",
        **renamed(_TRAIN_OPTIONS),
    )
    online = renamed(_ONLINE_OPTIONS)
    epsilon = float(values.get("epsilon", 0))
    if "period" in values:
        options.stop_like_crfsuite(epsilon, int(values["period"]), float(values["delta"]))
    else:
        online["epsilon"] = epsilon
    if "type" in values:
        online["pa_type"] = values["type"] if values["type"] in (1, 2) else 0
    options.online = core.OnlineOptions(**online)
    return options
