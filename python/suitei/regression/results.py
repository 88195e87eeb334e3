"""What a fitted regression reports."""

import json
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """Prints as the command line's table, and shows as HTML in a notebook."""

    _renderings: tuple[str, str, str]

    def __repr__(self) -> str:
        return self._renderings[0].rstrip("\n")

    def _repr_html_(self) -> str:
        return self._renderings[1]

    def to_dict(self) -> dict[str, Any]:
        """What the command line writes with `--json`."""
        return dict(json.loads(self._renderings[2]))


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Report):
    """The coefficient table and the figures of a fit. NaN is a figure that does not apply.

    Arrays follow `terms`. With several responses, everything from `coefficients` on has one more
    axis in front.
    """

    formula: str
    estimate: str
    level: float
    terms: list[str]
    dropped_terms: list[str]
    responses: list[str]
    rows: int
    dropped_rows: int
    observations: float
    """The sum of the frequency weights, or `rows`."""
    rank: int
    residual_df: float
    warnings: list[str]

    coefficients: Floats
    standard_errors: Floats
    lower: Floats
    upper: Floats
    t_values: Floats
    p_values: Floats
    noise_sd: float | Floats
    residual_sd: float | Floats
    r_squared: float | Floats
    """As in R: centred with an intercept, and uncentred without."""
    r_squared_centred: float | Floats
    r_squared_uncentred: float | Floats
    adjusted_r_squared: float | Floats
    f_statistic: float | Floats
    f_p_value: float | Floats
    log_likelihood: float | Floats
    log_evidence: float | Floats
    noise_shape: float | Floats
    noise_rate: float | Floats
    prior_scale: float | Floats
    pruned_terms: list[str] | list[list[str]]


@dataclass(frozen=True, eq=False)
class Prediction:
    """An entry for each input row and, with several responses, a column for each.

    `sd`, `lower` and `upper` are of a new observation. The three that begin with `mean_` are of
    the mean itself, without the noise.
    """

    mean: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    mean_sd: Floats
    mean_lower: Floats
    mean_upper: Floats
    flag: NDArray[np.object_]
    """Empty, or "missing", "not_finite", "unseen_category" or "not_estimable"."""

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """The arrays by name; for one response, ready for `pandas.DataFrame` or polars'."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Draws(NamedTuple):
    """Independent draws from the posterior, along the first axis."""

    coefficients: Floats
    """The last axis follows `terms_`; several responses have an axis before it."""
    noise_sd: Floats
