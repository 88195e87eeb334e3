"""Everything that a fitted regression can do."""

import contextlib
import functools
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from suitei._core import regression as core
from suitei._display import ProgressLine, Svg
from suitei._estimator import Estimator
from suitei.exceptions import InputError, InvalidArgument, SuiteiWarning
from suitei.regression.columns import to_numbers
from suitei.regression.files import CsvFile, as_file
from suitei.regression.results import (
    Check,
    Contrast,
    Contrasts,
    Curve,
    Draws,
    Effect,
    Effects,
    Evaluation,
    Floats,
    GroupEffects,
    Prediction,
    Summary,
    TermTest,
    from_json,
    per_response_fields,
)
from suitei.regression.schema import Rows, Schema, covering

_INTERCEPT = "(Intercept)"
_FLAGS = np.array(core.row_flags(), dtype=object)


def warn_of(messages: Iterable[str], stacklevel: int) -> None:
    for message in messages:
        warnings.warn(message, SuiteiWarning, stacklevel=stacklevel + 1)


@dataclass(eq=False)
class Fit:
    """The rows seen so far. They are solved on first use, so early batches may be too small."""

    schema: Schema
    statistics: core.Statistics
    options: core.FitOptions

    @classmethod
    def of_model(cls, schema: Schema, model: core.Model) -> "Fit":
        fit = cls(schema, model.statistics, model.options)
        fit.model = model
        return fit

    def merged(self, more: core.Statistics, options: core.FitOptions) -> "Fit":
        statistics = self.statistics.merged(more)
        weights = statistics.design.formula.frequency_weights
        return Fit(replace(self.schema, frequency_weights=weights), statistics, options)

    @functools.cached_property
    def model(self) -> core.Model:
        model = core.Model(self.statistics, self.options, core.Run(0, None))
        warn_of(model.warnings, stacklevel=5)
        return model

    @property
    def flat(self) -> bool:
        return self.schema.flat and len(self.model.responses) == 1

    def stack(self, values: Sequence[Any], axis: int = 0) -> Any:
        """Joins a value of each response."""
        return values[0] if self.flat else np.stack(values, axis)

    def __reduce__(self) -> tuple[Any, ...]:
        if "model" in vars(self):
            return Fit.of_model, (self.schema, self.model)
        # Statistics hold a sample of the rows, and a model holds none.
        with contextlib.suppress(InputError, InvalidArgument):
            model = core.Model(self.statistics, self.options, core.Run(0, None))
            return Fit.of_model, (self.schema, model)
        return Fit, (self.schema, self.statistics, self.options)


class FittedRegression(Estimator):
    """The half of an estimator that only reads the model, and so may run on many threads."""

    threads: int | None
    verbose: bool | None
    _model: Fit

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        *,
        precision_weight: Any = None,
        original_scale: bool = False,
    ) -> Prediction:
        """Means, standard deviations and intervals, for a new observation and for its mean.

        With `original_scale`, those of a response such as log(y) are of y itself.
        """
        rows = Rows(X, precision_weight=precision_weight)
        found, (flags, extrapolated) = self._predict(rows, True, level, original_scale)
        return Prediction(
            **found,
            flag=_FLAGS[np.frombuffer(flags, np.uint8)],
            extrapolated=np.frombuffer(extrapolated, np.uint8) > 0,
        )

    def predict_csv(
        self,
        source: str | os.PathLike[str] | CsvFile,
        destination: str | os.PathLike[str],
        level: float = 0.95,
        *,
        original_scale: bool = False,
    ) -> None:
        """Writes a file's rows with their predictions, in constant memory."""
        if (file := as_file(source)) is None:
            raise InvalidArgument(f"source must be a path or a CsvFile, not {type(source)}")
        with self._running() as run:
            # The package reads a workbook itself, so the core would not know of it.
            inputs = [file.path, *self._sources]
            messages = self._solved().predict_csv(
                file._to_core(), destination, inputs, level, bool(original_scale), run
            )
        warn_of(messages, stacklevel=2)

    def summary(self, level: float = 0.95) -> Summary:
        """The coefficient table, with intervals that cover `level`, and the figures of the fit."""
        renderings, found = self._solved().summary(level)
        responses = found.get("responses", [dict(found)])
        for one in responses:
            one["term_tests"] = [from_json(TermTest, test) for test in one["term_tests"]]
            one["groups"] = [from_json(GroupEffects, term) for term in one["groups"]]
            one["curves"] = [Curve(**curve) for curve in one["curves"]]
        for name, field_type in per_response_fields().items():
            values = [one[name] for one in responses]
            is_figure = Floats in (field_type, *get_args(field_type))
            found[name] = self._model.stack(values) if is_figure or self._model.flat else values
        return from_json(
            Summary,
            found,
            _renderings=renderings,
            responses=[one["response"] for one in responses],
            errors=found["errors"] or "",
            warnings=[warning["message"] for warning in found["warnings"]],
            absorbed={factor["group"]: factor["levels"] for factor in found["absorbed"]},
        )

    def test(self, *hypotheses: str, level: float = 0.95) -> Contrasts:
        """Tests linear equations in `terms_`, such as "shop[Osaka] - shop[Sapporo] = 0"."""
        renderings, found = self._solved().test(hypotheses, level)
        joint = [from_json(TermTest, test, term=test["response"]) for test in found["joint"]]
        contrasts = [from_json(Contrast, one) for one in found["contrasts"]]
        return Contrasts(renderings, contrasts, joint)

    def check(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, precision_weight: Any = None
    ) -> Check:
        """Residuals, leverages and Cook's distances. The arguments are those of `fit`."""
        model = self._solved()
        data = self._observed(Rows(X, y, sample_weight, precision_weight))
        with self._running() as run:
            found = model.check(data, run)
        warn_of(found.warnings, stacklevel=2)
        figures = zip(*map(found.figures, range(len(model.responses))), strict=True)
        rows = found.rows().astype(np.int64) - 1
        return Check(found, rows, *(self._model.stack(values, axis=1) for values in figures))

    def effects(
        self,
        X: Any,
        of: str | Sequence[str] = (),
        *,
        level: float = 0.95,
        plot: bool = False,
        sample_weight: Any = None,
    ) -> Effects:
        """Each predictor's effect on the response's own scale, averaged over the rows of `X`.

        Args:
            of: The predictors' columns; by default all.
            plot: Also draws how the average prediction follows each.
        """
        model = self._solved()
        data = self._model.schema.to_data(Rows(X, sample_weight=sample_weight))
        names = [of] if isinstance(of, str) else list(of)
        with self._running() as run:
            (renderings, found), picture = model.effects(data, names, level, bool(plot), run)
        effects = [from_json(Effect, one) for one in found["effects"]]
        drawn = Svg(picture) if plot else None
        return from_json(Effects, found, _renderings=renderings, effects=effects, plot=drawn)

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        precision_weight: Any = None,
        level: float = 0.95,
    ) -> Evaluation:
        """Scores the predictions of rows that have a response. The data is given as to `fit`."""
        model = self._solved()
        data = self._observed(Rows(X, y, sample_weight, precision_weight))
        with self._running() as run:
            renderings, found = model.evaluate(data, level, run)
        warn_of((warning["message"] for warning in found["warnings"]), stacklevel=2)
        return from_json(Evaluation, found, _renderings=renderings)

    def draw(self, count: int = 1000, *, seed: int = 0) -> Draws:
        """Independent draws from the posterior of a Bayes model."""
        model = self._solved()
        if not (0 <= operator.index(count) < 2**64 and 0 <= operator.index(seed) < 2**64):
            raise InvalidArgument("count and seed must be from 0 to 2**64 - 1")
        draws = [model.draw(count, seed, response) for response in range(len(model.responses))]
        return Draws(*(self._model.stack(part, axis=1) for part in zip(*draws, strict=True)))

    def plot(
        self,
        X: Any,
        y: Any = None,
        *,
        level: float = 0.95,
        truth: str | None = None,
        max_points: int = 2000,
    ) -> Svg:
        """A picture to show in a notebook or `.save(path)`.

        With one numeric predictor it has the data, the curve and its bands, and otherwise
        observed against predicted values and the residuals.

        Args:
            truth: A curve to draw for comparison, such as "x + sin(3*x)".
            max_points: Larger tables are sampled down to this many points.
        """
        return self._plot([self], Rows(X, y), level, truth, max_points)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that the command line reads. A failure leaves `path` whole."""
        self._solved().save(path, self._sources)

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return self._solved().__getstate__()

    @property
    def terms_(self) -> list[str]:
        """The columns of the design matrix, the intercept first."""
        return self._solved().terms

    @property
    def coef_(self) -> Floats:
        """For each term but the intercept; a dropped term has 0. Responses are rows."""
        return self._coefficients()[..., self._has_intercept() :]

    @property
    def intercept_(self) -> float | Floats:
        """One for each response; 0 in a model without one."""
        intercept: float | Floats = self._coefficients()[..., : self._has_intercept()].sum(axis=-1)
        return intercept

    @property
    def covariance_(self) -> Floats:
        """Of the coefficients of `terms_`: the posterior's, or the estimate's for "ml"."""
        model = self._solved()
        matrices = [model.covariance(response) for response in range(len(model.responses))]
        return np.asarray(self._model.stack(matrices))

    @property
    def n_features_in_(self) -> int:
        """How many columns an array must have."""
        self._check_fitted()
        return len(self._model.schema.features)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """Their names, if the data had any."""
        self._check_fitted()
        if not self._model.schema.named:
            raise AttributeError("feature_names_in_ needs a fit to named columns")
        return np.array(self._model.schema.features, dtype=object)

    def _solved(self) -> core.Model:
        self._check_fitted()
        return self._model.model

    def _encoded(self, rows: Rows) -> Rows:
        """With `y` as the core is to see it."""
        return rows

    def _observed(self, rows: Rows) -> core.Table | core.CsvFile:
        return self._model.schema.to_data(self._encoded(rows))

    def _scored(self, rows: Rows, sample_weight: Any) -> list[tuple[Floats, Floats, Floats]]:
        """For each response: the rows' observed and predicted values, and their weights."""
        model = self._solved()
        data = self._observed(rows)
        with self._running() as run:
            responses, _, messages = model.predict(data, 0.95, False, False, False, run)
            observed = model.observed(data, run)
        warn_of(messages, stacklevel=3)
        weights = np.ones(len(observed[0]))
        if sample_weight is not None:
            weights = to_numbers(sample_weight, "sample_weight")
            if weights.shape != observed[0].shape:
                raise InputError(f"sample_weight must have the shape {observed[0].shape}")
        scored = []
        for seen, found in zip(observed, responses, strict=True):
            known = np.isfinite(seen) & np.isfinite(found["mean"]) & (weights > 0)
            scored.append((seen[known], found["mean"][known], weights[known]))
        return scored

    def _has_intercept(self) -> bool:
        return self.terms_[:1] == [_INTERCEPT]

    def _coefficients(self) -> Floats:
        model = self._solved()
        vectors = [model.coefficients(response) for response in range(len(model.responses))]
        return np.asarray(self._model.stack(vectors))

    @contextlib.contextmanager
    def _running(self) -> Iterator[core.Run]:
        with ProgressLine(self.verbose) as line:
            yield core.Run(self._threads(), lambda rows: line.update(f"{rows:,} rows"))

    def _threads(self) -> int:
        """Both None and scikit-learn's -1 mean every core."""
        threads = 0 if self.threads is None or self.threads == -1 else self.threads
        if not isinstance(threads, int | np.integer) or not 0 <= threads < 2**31:
            raise InvalidArgument(f"threads cannot be {threads!r}")
        return int(threads)

    def _predict(
        self, rows: Rows, sd: bool, level: float | None = None, original_scale: bool = False
    ) -> tuple[dict[str, Floats], tuple[bytes, bytes]]:
        model = self._solved()
        data = self._model.schema.to_data(rows, observed=False)
        intervals = level is not None
        with self._running() as run:
            responses, flags, messages = model.predict(
                data,
                0.95 if level is None else level,
                bool(sd),
                intervals,
                bool(original_scale),
                run,
            )
        warn_of(messages, stacklevel=3)
        stack = self._model.stack
        return {name: stack([one[name] for one in responses], 1) for name in responses[0]}, flags

    def _plot(
        self,
        models: Sequence["FittedRegression"],
        rows: Rows,
        level: float,
        truth: str | None,
        max_points: int,
    ) -> Svg:
        solved = [model._solved() for model in models]
        if max_points < 1:
            raise InvalidArgument(f"max_points must be positive, not {max_points}")
        data = covering([model._model.schema for model in models]).to_data(self._encoded(rows))
        with self._running() as run:
            return Svg(core.plot(solved, data, level, truth or "", max_points, run))
