"""The regression estimator."""

import contextlib
import copy
import json
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from suitei._core import regression as core
from suitei._estimator import with_options
from suitei._routing import Routing
from suitei.exceptions import InputError, InvalidArgument
from suitei.regression.files import paths_among
from suitei.regression.fitted import Fit, FittedRegression, warn_of
from suitei.regression.results import Floats
from suitei.regression.schema import Rows, Schema

_L = TypeVar("_L", bound="LinearModel")
_R = TypeVar("_R", bound="Regression")

# Held only to replace an estimator's model, never during work.
_REPLACING = threading.Lock()

# The parameters that override a key of `prior`.
_PRIOR_KEYS = {
    "prior_scale": "scale",
    "ridge": "ridge",
    "weight_precision": "weight_precision",
    "noise_sd": "noise_sd",
}


class LinearModel(Routing, FittedRegression):
    """What `Regression` and `Classifier` share: their parameters' meaning, fitting and loading."""

    formula: str | None
    estimate: str
    fit_intercept: bool
    ridge: float | None
    weight_precision: ArrayLike | None
    prior: Mapping[str, Any] | str | os.PathLike[str] | None
    # For an estimator that lacks them, or was pickled before they existed.
    prior_scale: str | None = None
    noise_sd: float | None = None
    reml = False
    noise: str | None = None
    family: str | None = None

    @classmethod
    def load(cls: type[_L], path: str | os.PathLike[str]) -> _L:
        """Opens a model file, ready to predict, `partial_fit` or `merge`."""
        return cls._around(core.Model.load(path))

    @classmethod
    def from_bytes(cls: type[_L], data: bytes) -> _L:
        """The same as `load`, from the contents of a file."""
        return cls._around(core.Model.from_bytes(bytes(memoryview(data))))

    def _fit(self: _L, rows: Rows) -> _L:
        options, errors = self._options(), self._errors()
        schema = self._schema(rows)
        data = schema.to_data(rows, also=errors.columns)
        with self._running() as run, _in_contract_words(getattr(data, "rows", None)):
            model = core.fit(data, schema.to_formula(rows), options, errors, run)
        self._sources = paths_among(rows.X, self.prior)
        return self._adopt(schema.settled(model.statistics.design), model, stacklevel=4)

    @classmethod
    def _around(cls: type[_L], model: core.Model) -> _L:
        schema = Schema.of_design(model.statistics.design)
        prior = json.loads(model.options.prior)
        if len(prior.get("weight_precision", ())) == 1:
            (prior["weight_precision"],) = prior["weight_precision"]
        params = {name: prior.pop(key) for name, key in _PRIOR_KEYS.items() if key in prior}
        if not model.errors.is_classical:
            params |= {name: value for name, _, value, _ in model.errors.describe()}
        params |= {"formula": schema.formula, "estimate": model.options.estimate}
        params |= {"prior": prior or None, "reml": model.options.reml, "noise": model.options.noise}
        if (family := model.statistics.design.family) != "gaussian":
            params["family"] = family
        loaded = cls(**{name: params[name] for name in params.keys() & cls._defaults().keys()})
        loaded._model = Fit.of_model(schema, model)
        return loaded

    def _options(self, kept: core.FitOptions | None = None) -> core.FitOptions:
        """A model that takes more rows keeps the scale and noise that no parameter names."""
        if isinstance(self.prior, str | os.PathLike):
            prior = json.loads(core.load_prior(self.prior))
        elif self.prior is None or isinstance(self.prior, Mapping):
            prior = dict(self.prior or {})
        else:
            raise InvalidArgument(f"prior must be a dict or a path, not {self.prior!r}")
        if kept and (scale := json.loads(kept.prior).get("scale")):
            prior.setdefault("scale", scale)
        for name, key in _PRIOR_KEYS.items():
            if (value := getattr(self, name)) is not None:
                prior[key] = value
        try:
            text = json.dumps(prior, allow_nan=False, default=lambda x: np.array(x, float).tolist())
        except (TypeError, ValueError):
            raise InvalidArgument(f"a prior needs finite numbers, unlike {prior!r}") from None
        noise = str(self.noise) if self.noise is not None else kept.noise if kept else None
        return core.FitOptions(
            estimate=str(self.estimate), prior=text, reml=bool(self.reml), noise=noise
        )

    def _schema(self, rows: Rows) -> Schema:
        return Schema.infer(self.formula, self.fit_intercept, rows, self.family)

    def _errors(self) -> core.ErrorOptions:
        return core.ErrorOptions(**self._values_of(core.ErrorOptions))

    def _adopt(self: _L, schema: Schema, model: core.Model, stacklevel: int = 3) -> _L:
        self._model = Fit.of_model(schema, model)
        warn_of(model.warnings, stacklevel)
        return self


@with_options(core.ErrorOptions)
class Regression(LinearModel):
    """Linear regression. By default it is fully Bayesian and needs no tuning or scaling.

    `X` is an array, a pandas or polars frame, a dict of columns, or the path of a CSV, Parquet
    or Excel file. Arrays of float32 or float64 are never copied.
    Text columns are categories. A row with a missing value
    is dropped and counted in fitting, and keeps its place in prediction.

    Args:
        formula: In R's notation, such as "mpg ~ poly(weight, 2) + origin". The columns of an array
            are x0, x1 and so on. Without a left side, the response is `y`; by default it is
            regressed on every column.
        estimate: "bayes", "map" or "ml".
        fit_intercept: False is the same as "- 1" in the formula.
        prior_scale: "weak", the default, does not shrink numbers and categories. "adaptive"
            shrinks them, to predict from many columns; so do "integrate", "evidence" and "ard".
        ridge: Replaces that prior by a ridge penalty on the raw slopes.
        weight_precision: Replaces it by a Normal prior on the raw weights of `terms_`, intercept
            included: one precision, one for each, or a matrix.
        noise_sd: Fixes the noise.
        prior: Any prior, as a dict or the path of a JSON file like the command line's. The four
            parameters above override its keys.
        threads: By default every core.
        verbose: True prints progress, False nothing, and None shows that of a long pass in a
            terminal or notebook.
        reml: With "ml", maximises the restricted likelihood.
        noise: With "bayes", "even" or "uneven". By default the residuals decide.
        family: "gaussian", "student", "binomial", "poisson", "negative-binomial" or "gamma". By
            default it is binomial for a response of two text values, and else gaussian.

    Attributes:
        coef_, intercept_, terms_, covariance_: Of the fitted model.
    """

    _routed: ClassVar[dict[str, tuple[str, ...]]] = {
        "fit": ("sample_weight", "precision_weight"),
        "partial_fit": ("sample_weight", "precision_weight"),
        "predict": ("return_std", "precision_weight"),
        "score": ("sample_weight",),
    }

    def __init__(
        self,
        formula: str | None = None,
        *,
        estimate: str = "bayes",
        fit_intercept: bool = True,
        prior_scale: str | None = None,
        ridge: float | None = None,
        weight_precision: ArrayLike | None = None,
        noise_sd: float | None = None,
        prior: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        threads: int | None = None,
        verbose: bool | None = None,
        reml: bool = False,
        noise: str | None = None,
        family: str | None = None,
        **errors: Any,
    ) -> None:
        self._store_options(errors)
        self.formula = formula
        self.estimate = estimate
        self.fit_intercept = fit_intercept
        self.prior_scale = prior_scale
        self.ridge = ridge
        self.weight_precision = weight_precision
        self.noise_sd = noise_sd
        self.prior = prior
        self.threads = threads
        self.verbose = verbose
        self.reml = reml
        self.noise = noise
        self.family = family

    def fit(
        self: _R,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        precision_weight: ArrayLike | str | None = None,
    ) -> _R:
        """Fits the rows, read once, or twice for robust errors. A failure keeps the old model.

        Args:
            y: A response, or a column for each. With a formula it supplies the columns that the
                left side names, and may be left out if `X` has them.
            sample_weight: How many rows each row stands for: an array, or the name of a column.
            precision_weight: The same for what divides each row's noise variance.
        """
        return self._fit(Rows(X, y, sample_weight, precision_weight))

    def partial_fit(
        self: _R,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        precision_weight: ArrayLike | str | None = None,
    ) -> _R:
        """Adds rows, which may bring new categories. The result is the fit to all rows so far.

        The model is solved when it is next used, so a batch may be as small as one row. Several
        threads may add rows at once. It is only for the family gaussian, as is `merge`.
        """
        options = self._one_pass_options()
        rows = Rows(X, y, sample_weight, precision_weight)
        self._sources = list({*self._sources, *paths_among(X, self.prior)})
        if not self.__sklearn_is_fitted__():
            first = Fit(*self._summarise(rows), options)
            if vars(self).setdefault("_model", first) is first:
                return self
        options = self._options(self._model.options)
        batch = self._summarise_more(rows)
        while True:
            before = self._model
            after = before.merged(batch, options)
            with _REPLACING:
                if self._model is before:
                    self._model = after
                    return self

    def merge(self: _R, other: "Regression") -> _R:
        """A new estimator, fitted to the rows of both. Their formulas and priors must agree."""
        self._check_fitted()
        other._check_fitted()
        self._one_pass_options()
        other._one_pass_options()
        ours, theirs = self._model, other._model
        for fit in (ours, theirs):
            core.require_sufficient_sums(fit.statistics.design)
        options = ours.options.merged(theirs.options)
        merged = type(self)(**copy.deepcopy(self.get_params()))
        merged._model = ours.merged(theirs.statistics, options)
        return merged

    @overload
    def predict(
        self, X: Any, return_std: Literal[False] = False, *, precision_weight: Any = None
    ) -> Floats: ...

    @overload
    def predict(
        self, X: Any, return_std: Literal[True], *, precision_weight: Any = None
    ) -> tuple[Floats, Floats]: ...

    def predict(
        self, X: Any, return_std: bool = False, *, precision_weight: Any = None
    ) -> Floats | tuple[Floats, Floats]:
        """The predictive mean of each row, or NaN for a row that has none.

        Args:
            return_std: Also returns the standard deviation of a new observation.
            precision_weight: Of the new rows, if the model was fitted with such weights.
        """
        found, _ = self._predict(Rows(X, precision_weight=precision_weight), sd=return_std)
        return (found["mean"], found["sd"]) if return_std else found["mean"]

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The centred R-squared over the rows that have a response and a prediction.

        It is on the scale of the formula's left side, and averaged over the responses.
        """
        scored = self._scored(Rows(X, y), sample_weight)
        return float(np.mean([_r_squared(*response) for response in scored]))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        tags.regressor_tags = RegressorTags()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = True
        return tags

    def _one_pass_options(self) -> core.FitOptions:
        if not self._errors().is_classical:
            raise InvalidArgument(
                "robust standard errors need a second pass over all the rows\nhint: use fit()"
            )
        return self._options()

    def _summarise(self, rows: Rows) -> tuple[Schema, core.Statistics]:
        schema = self._schema(rows)
        with self._running() as run:
            statistics = core.Statistics(schema.to_data(rows), schema.to_formula(rows), run)
        core.require_sufficient_sums(statistics.design)
        return schema.settled(statistics.design), statistics

    def _summarise_more(self, rows: Rows) -> core.Statistics:
        fit = self._model
        schema, design = fit.schema, fit.statistics.design
        core.require_sufficient_sums(design)
        if rows.sample_weight is not None and not schema.frequency_weights:
            schema = schema.weighted(rows.sample_weight)
            design = design.weighted(schema.frequency_weights)
        with self._running() as run:
            return core.Statistics(design).added(schema.to_data(rows), run)


@contextlib.contextmanager
def _in_contract_words(rows: int | None) -> Iterator[None]:
    """scikit-learn's contract asks for certain words in two errors."""
    try:
        yield
    except InputError as error:
        if str(error) == "there are no rows to fit":
            raise InputError(f"{error}, or every weight is zero") from None
        raise InputError(f"n_samples = 1: {error}") if rows == 1 else error from None


def solve(statistics: core.Statistics, options: core.FitOptions, run: core.Run) -> core.Model:
    with _in_contract_words(statistics.rows):
        return core.Model(statistics, options, run)


def _r_squared(observed: Floats, predicted: Floats, weights: Floats) -> float:
    if len(observed) < 2:
        return np.nan
    residual = weights @ (observed - predicted) ** 2
    total = weights @ (observed - np.average(observed, weights=weights)) ** 2
    # scikit-learn's convention for a constant response.
    return float(1 - residual / total if total > 0 else residual == 0)
