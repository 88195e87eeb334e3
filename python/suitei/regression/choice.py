"""Several models of the same rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from suitei._core import regression as core
from suitei._display import Svg
from suitei.exceptions import InvalidArgument
from suitei.regression.estimator import Regression
from suitei.regression.fitted import Fit, warn_of
from suitei.regression.results import Report, from_json
from suitei.regression.schema import Rows, Schema, covering


class Candidate(NamedTuple):
    """One formula of a comparison."""

    formula: str
    model: Regression
    log_evidence: float
    probability: float
    """The posterior probability among the candidates, which start out equal."""
    loo_rmse: float
    """The root mean squared error of predicting each row from all the others."""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    """Formulas ranked by evidence, the highest first."""

    candidates: list[Candidate]
    rows: int
    dropped_rows: int
    aic: list[float]
    """Of each candidate's formula by maximum likelihood."""
    bic: list[float]

    @property
    def best(self) -> Regression:
        """The fitted model with the highest evidence."""
        return self.candidates[0].model


def compare(
    formulas: str | Iterable[str],
    X: Any,
    y: Any = None,
    sample_weight: ArrayLike | str | None = None,
    *,
    precision_weight: ArrayLike | str | None = None,
    **params: Any,
) -> Comparison:
    """Fits each formula by Bayes, on the rows that are complete for all, and ranks them.

    A range, as in "y ~ poly(x, 1:9)", stands for one formula for each value. The data arguments
    are those of `Regression.fit`, and `params`, such as a prior, those of `Regression`.
    """
    settings = Regression(**params)
    options = settings._one_pass_options()
    if options.estimate != "bayes":
        raise InvalidArgument('only estimate="bayes" has an evidence to compare')
    rows = Rows(X, y, sample_weight, precision_weight)
    texts = [formulas] if isinstance(formulas, str) else list(formulas)
    if not texts:
        raise InvalidArgument("there are no formulas to compare")
    schemas = [Schema.infer(text, settings.fit_intercept, rows, settings.family) for text in texts]
    shared = covering(schemas)
    with settings._running() as run:
        (renderings, found), models = core.compare(
            shared.to_data(rows), [schema.to_formula(rows) for schema in schemas], options, run
        )
    warn_of((warning["message"] for warning in found["warnings"]), stacklevel=2)

    candidates = []
    for one, model in zip(found["candidates"], models, strict=True):
        design = model.statistics.design
        estimator = Regression(one["formula"], **params).set_params(fit_intercept=True)
        # So that fitting a clone gives the model that was compared.
        if model.options.prior != options.prior:
            estimator.set_params(prior_scale="adaptive")
        schema = replace(shared, formula=design.formula.text).settled(design)
        estimator._model = Fit.of_model(schema, model)
        candidates.append(from_json(Candidate, one, model=estimator))
    criteria = {name: [one[name] for one in found["candidates"]] for name in ("aic", "bic")}
    return from_json(Comparison, found, _renderings=renderings, candidates=candidates, **criteria)


def plot(
    models: Iterable[Regression],
    X: Any,
    y: Any = None,
    *,
    level: float = 0.95,
    truth: str | None = None,
    max_points: int = 2000,
) -> Svg:
    """Several fitted models side by side on the same axes. See `Regression.plot`."""
    fitted = list(models)
    if not fitted:
        raise InvalidArgument("there are no models to plot")
    return fitted[0]._plot(fitted, Rows(X, y), level, truth, max_points)
