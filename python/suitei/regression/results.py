"""What a fitted regression reports."""

import itertools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_type_hints

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from suitei._core import regression as core
from suitei._display import Svg

Floats: TypeAlias = NDArray[np.float64]
Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]


_T = TypeVar("_T")


def from_json(kind: type[_T], values: Mapping[str, Any], **given: Any) -> _T:
    """Fills the fields of a result from the core's keys of the same names, unless `given`."""
    for name, field_type in get_type_hints(kind).items():
        if name not in given:
            given[name] = np.array(values[name], float) if field_type == Floats else values[name]
    return kind(**given)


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


class TermTest(NamedTuple):
    """An F test that several coefficients, or contrasts, are all zero."""

    term: str
    df: int
    f_statistic: float
    p_value: float


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """One effect of a group term, such as the slope of t in `(1 + t | g)`.

    The arrays from `effects` on follow `levels`.
    """

    group: str
    term: str
    sd: float
    correlations: Floats
    """With each earlier effect of the same group term."""
    levels: list[str]
    effects: Floats
    standard_errors: Floats
    lower: Floats
    upper: Floats


class Curve(NamedTuple):
    """One curve of a smooth. A straight line has 1 effective degree of freedom."""

    term: str
    knots: int
    effective_df: float


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Report):
    """The coefficient table and the figures of a fit. NaN is a figure that does not apply.

    Arrays follow `terms`. With several responses, everything from `coefficients` on has one more
    axis in front.
    """

    formula: str
    estimate: str
    prior: str | None
    """The name of the prior that was used; None for "ml"."""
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
    errors: str
    """For "ml": the kind of standard errors, whose tests have `test_df` degrees of freedom."""
    test_df: float
    warnings: list[str]
    reml: bool
    absorbed: dict[str, int]
    """The number of levels of each absorbed factor."""
    family: str
    family_parameters: dict[str, float]
    """Such as the negative binomial's "theta"."""
    outcomes: list[str]
    """The values of a response that is text. The second counts as 1."""
    overdispersed: str | None
    """The wider law that "bayes" took, if the counts vary too much for the family's."""
    suggested_family: str | None
    """One to try, if none was named and the response is only 0 and 1, or counts."""

    coefficients: Floats
    standard_errors: Floats
    lower: Floats
    upper: Floats
    t_values: Floats
    p_values: Floats
    coefficient_df: Floats
    """The degrees of freedom of those tests; with group terms, Satterthwaite's."""
    noise: str | list[str]
    """Whether it is "even" or "uneven", and then what it mainly varies with."""
    noise_covariates: list[str] | list[list[str]]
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
    deviance: float | Floats
    r_squared_within: float | Floats
    groups: list[GroupEffects] | list[list[GroupEffects]]
    curves: list[Curve] | list[list[Curve]]
    aic: float | Floats
    bic: float | Floats
    term_tests: list[TermTest] | list[list[TermTest]]

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """The coefficient table, with a row for each term and, if there are several, response."""
        columns: dict[str, Any] = {"term": self.terms * len(self.responses)}
        if len(self.responses) > 1:
            columns = {"response": [r for r in self.responses for _ in self.terms]} | columns
        figures = {"estimate": self.coefficients, "standard_error": self.standard_errors}
        figures |= {"lower": self.lower, "upper": self.upper}
        if self.family not in ("gaussian", "student"):
            with np.errstate(over="ignore"):
                figures |= {"ratio": np.exp(self.coefficients)}
                figures |= {"ratio_lower": np.exp(self.lower), "ratio_upper": np.exp(self.upper)}
        if self.estimate == "ml":
            figures |= {"t_value": self.t_values, "p_value": self.p_values}
        return _frame(columns | {name: v.ravel() for name, v in figures.items()}, backend)


def per_response_fields() -> dict[str, Any]:
    """The types of the fields of `Summary` from `coefficients` on."""
    types = list(get_type_hints(Summary).items())
    return dict(itertools.dropwhile(lambda field: field[0] != "coefficients", types))


class Contrast(NamedTuple):
    """The left side of a hypothesis less the right. The last two are for "ml"."""

    response: str
    hypothesis: str
    estimate: float
    standard_error: float
    lower: float
    upper: float
    t_value: float
    p_value: float


@dataclass(frozen=True, repr=False, eq=False)
class Contrasts(Report):
    """Hypotheses about the coefficients, singly and jointly."""

    contrasts: list[Contrast]
    joint: list[TermTest]
    """For "ml", one for each response."""


class Effect(NamedTuple):
    """What a change in a predictor, "per unit" or such as "b - a", does to the mean response."""

    predictor: str
    change: str
    estimate: float
    standard_error: float
    lower: float
    upper: float


@dataclass(frozen=True, repr=False, eq=False)
class Effects(Report):
    """Average effects on `response`, over so many `rows`."""

    response: str
    rows: int
    effects: list[Effect]
    plot: Svg | None
    """Each predictor's curve, if it was asked for."""


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Report):
    """How well a model predicts some rows. NaN is a score that does not apply."""

    rows: int
    rmse: float
    log_score: float
    """The mean log predictive density; higher is better."""
    coverage: float
    auc: float
    brier: float
    calibration_error: float


@dataclass(frozen=True, repr=False, eq=False)
class Check:
    """An entry for each row that the fit would use and, with several responses, a column for each.

    It prints the rows that stand out, and shows residual, QQ and leverage plots in a notebook.
    """

    _found: core.Check
    rows: NDArray[np.int64]
    """Their positions, from 0. The tables and plots count from 1."""
    fitted: Floats
    residuals: Floats
    standardised: Floats
    leverages: Floats
    cooks_distances: Floats

    def __repr__(self) -> str:
        return self._found.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        return self._found.to_html()

    def to_dict(self) -> dict[str, Any]:
        """What the command line writes with `--json`."""
        return dict(json.loads(self._found.to_json()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the report as an HTML page."""
        self._found.save(path)


def _frame(columns: dict[str, Any], backend: Backend) -> Any:
    return nw.from_dict(columns, backend=backend).to_native()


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
    """Empty, or "missing", "not_finite", "unseen_category", "not_estimable" or "new_level"."""
    extrapolated: NDArray[np.bool_]
    """Whether the row lies beyond the fitted ones, or in a gap among them."""

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """The arrays by name; for one response, ready for `pandas.DataFrame` or polars'."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Draws(NamedTuple):
    """Independent draws from the posterior, along the first axis."""

    coefficients: Floats
    """The last axis follows `terms_`; several responses have an axis before it."""
    noise_sd: Floats
