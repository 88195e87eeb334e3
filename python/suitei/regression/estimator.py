"""The regression estimator."""

import copy
import json
import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from suitei._core import regression as core
from suitei._estimator import with_options
from suitei._routing import Routing
from suitei.exceptions import InputError, InvalidArgument
from suitei.regression.files import paths_among
from suitei.regression.fitted import Fit, FittedRegression, warn_of
from suitei.regression.schema import Rows, Schema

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


@with_options(core.ErrorOptions)
class Regression(Routing, FittedRegression):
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
        prior_scale: "weak", the default, leaves numbers and categories to the rows. "adaptive"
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
        noise: With "bayes", "even" or "uneven". By default the rows decide.

    Attributes:
        coef_, intercept_, terms_, covariance_: Of the fitted model.
    """

    # For estimators that were pickled before they existed.
    reml = False
    noise: str | None = None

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

    def fit(
        self: _R,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | str | None = None,
        *,
        precision_weight: ArrayLike | str | None = None,
    ) -> _R:
        """Fits in one pass over the rows, or two for robust errors. A failure keeps the old model.

        Args:
            y: A response, or a column for each. With a formula it supplies the columns that the
                left side names, and may be left out if `X` has them.
            sample_weight: How many rows each row stands for: an array, or the name of a column.
            precision_weight: The same for what divides each row's noise variance.
        """
        options, errors = self._options(), self._errors()
        rows = Rows(X, y, sample_weight, precision_weight)
        schema, statistics, data = self._summarise(rows, errors.columns)
        with self._running() as run:
            model = solve(statistics, options, run).refined(data, run).reviewed(data, errors, run)
        self._sources = paths_among(X, self.prior)
        return self._adopt(schema, model)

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
        threads may add rows at once.
        """
        options = self._one_pass_options()
        rows = Rows(X, y, sample_weight, precision_weight)
        self._sources = list({*self._sources, *paths_among(X, self.prior)})
        if not self.__sklearn_is_fitted__():
            first = Fit(*self._summarise(rows)[:2], options)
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
        options = ours.options.merged(theirs.options)
        merged = type(self)(**copy.deepcopy(self.get_params()))
        merged._model = ours.merged(theirs.statistics, options)
        return merged

    @classmethod
    def load(cls: type[_R], path: str | os.PathLike[str]) -> _R:
        """Opens a model file, ready to predict, `partial_fit` or `merge`."""
        return cls._around(core.Model.load(path))

    @classmethod
    def from_bytes(cls: type[_R], data: bytes) -> _R:
        """The same as `load`, from the contents of a file."""
        return cls._around(core.Model.from_bytes(bytes(memoryview(data))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        tags.regressor_tags = RegressorTags()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = True
        return tags

    @classmethod
    def _around(cls: type[_R], model: core.Model) -> _R:
        schema = Schema.of_design(model.statistics.design)
        prior = json.loads(model.options.prior)
        if len(prior.get("weight_precision", ())) == 1:
            (prior["weight_precision"],) = prior["weight_precision"]
        params = {name: prior.pop(key) for name, key in _PRIOR_KEYS.items() if key in prior}
        if not model.errors.is_classical:
            params |= {name: value for name, _, value, _ in model.errors.describe()}
        loaded = cls(schema.formula, estimate=model.options.estimate, prior=prior or None, **params)
        loaded.reml, loaded.noise = model.options.reml, model.options.noise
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
        return Schema.infer(self.formula, self.fit_intercept, rows)

    def _errors(self) -> core.ErrorOptions:
        return core.ErrorOptions(**self._values_of(core.ErrorOptions))

    def _one_pass_options(self) -> core.FitOptions:
        if not self._errors().is_classical:
            raise InvalidArgument(
                "robust standard errors need a second pass over all the rows\nhint: use fit()"
            )
        return self._options()

    def _summarise(
        self, rows: Rows, also: Sequence[str] = ()
    ) -> tuple[Schema, core.Statistics, core.Table | core.CsvFile]:
        schema = self._schema(rows)
        data = schema.to_data(rows, also=also)
        with self._running() as run:
            statistics = core.Statistics(data, schema.to_formula(rows), run)
        return schema.settled(statistics.design), statistics, data

    def _summarise_more(self, rows: Rows) -> core.Statistics:
        fit = self._model
        schema, design = fit.schema, fit.statistics.design
        if rows.sample_weight is not None and not schema.frequency_weights:
            schema = schema.weighted(rows.sample_weight)
            design = design.weighted(schema.frequency_weights)
        with self._running() as run:
            return core.Statistics(design).added(schema.to_data(rows), run)

    def _adopt(self: _R, schema: Schema, model: core.Model) -> _R:
        self._model = Fit.of_model(schema, model)
        warn_of(model.warnings, stacklevel=3)
        return self


def solve(statistics: core.Statistics, options: core.FitOptions, run: core.Run) -> core.Model:
    if statistics.rows == statistics.dropped_rows == 0:
        raise InputError("there are no rows to fit, or every weight is zero")
    try:
        return core.Model(statistics, options, run)
    except InputError as error:
        # scikit-learn's contract asks for these words.
        raise InputError(f"n_samples = 1: {error}") if statistics.rows == 1 else error from None
