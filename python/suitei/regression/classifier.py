"""Logistic regression as a scikit-learn classifier."""

import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from suitei._core import regression as core
from suitei._estimator import with_options
from suitei.exceptions import InputError, InvalidArgument
from suitei.regression.estimator import LinearModel
from suitei.regression.results import Floats
from suitei.regression.schema import Rows, Schema

_C = TypeVar("_C", bound="Classifier")


@with_options(core.ErrorOptions)
class Classifier(LinearModel):
    """Logistic regression for two classes. By default it is Bayesian, and needs no tuning.

    It is `Regression(family="binomial")` with classes in place of 0 and 1, and takes the same data.

    Args:
        formula: In R's notation, such as "bought ~ arm + s(age) + (1 | shop)". Without a left
            side, the response is `y`; by default it is regressed on every column.
        estimate: "bayes", "map" or "ml".
        fit_intercept: False is the same as "- 1" in the formula.
        ridge: Replaces the default prior by a ridge penalty on the raw slopes: one over
            scikit-learn's `C`.
        weight_precision: Replaces it by a Normal prior on the raw weights of `terms_`, intercept
            included: one precision, or one for each.
        prior: Those two and `weight_mean`, as a dict or the path of a JSON file.
        threads: By default every core.
        verbose: True prints progress, False nothing, and None shows that of a long fit.

    Attributes:
        classes_: The two classes. The terms give the log odds of the second.
        coef_, intercept_, terms_, covariance_: Of the fitted model.
    """

    family = "binomial"
    # As `y` had them, if it was given.
    _classes: NDArray[Any] | None = None

    _routed: ClassVar[dict[str, tuple[str, ...]]] = {
        "fit": ("sample_weight",),
        "score": ("sample_weight",),
    }

    def __init__(
        self,
        formula: str | None = None,
        *,
        estimate: str = "bayes",
        fit_intercept: bool = True,
        ridge: float | None = None,
        weight_precision: ArrayLike | None = None,
        prior: Mapping[str, Any] | str | os.PathLike[str] | None = None,
        threads: int | None = None,
        verbose: bool | None = None,
        **errors: Any,
    ) -> None:
        self._store_options(errors)
        self.formula = formula
        self.estimate = estimate
        self.fit_intercept = fit_intercept
        self.ridge = ridge
        self.weight_precision = weight_precision
        self.prior = prior
        self.threads = threads
        self.verbose = verbose

    def fit(self: _C, X: Any, y: Any = None, sample_weight: ArrayLike | str | None = None) -> _C:
        """Fits the rows. `y` may be left out if the formula names a column of `X`."""
        classes = None
        if y is not None and not _computes_response(self.formula):
            y = _as_labels(y)
            classes = _two_classes(y)
            y = _encode(y, classes)
        self._fit(Rows(X, y, sample_weight))
        self._classes = classes
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """In the order of the columns of `predict_proba`."""
        design = self._solved().statistics.design
        if self._classes is not None:
            return self._classes
        if [name.lower() for name in design.outcomes] == ["false", "true"]:
            return np.array([False, True])
        if all(re.fullmatch(r"-?\d+", name) for name in design.outcomes):
            return np.array([int(name) for name in design.outcomes] or [0, 1])
        return np.array(design.outcomes)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each class, or NaN for a row that has none."""
        second = self._predict(Rows(X), sd=False)[0]["mean"]
        return np.stack([1 - second, second], axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class of each row. A row that has none gets NaN, or None among text."""
        second = self._predict(Rows(X), sd=False)[0]["mean"]
        classes = self.classes_
        found: NDArray[Any] = classes[(second > 0.5).astype(int)]
        if (unknown := np.isnan(second)).any():
            is_numeric = classes.dtype.kind in "biuf"
            found = found.astype(float if is_numeric else object)
            found[unknown] = np.nan if is_numeric else None
        return found

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy, over the rows that have a class and a prediction."""
        ((observed, second, weights),) = self._scored(Rows(X, y), sample_weight)
        right = np.where(second > 0.5, observed, 1 - observed)
        return float(np.average(right, weights=weights)) if len(right) else np.nan

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=False)
        tags.input_tags.allow_nan = True
        return tags

    @classmethod
    def _around(cls: type[_C], model: core.Model) -> _C:
        if (family := model.statistics.design.family) != "binomial":
            raise InvalidArgument(f"the model's family is {family}\nhint: open it with Regression")
        return super()._around(model)

    def _encoded(self, rows: Rows) -> Rows:
        if rows.y is None or _computes_response(self._model.schema.formula):
            return rows
        classes = self.classes_
        is_named = bool(self._solved().statistics.design.outcomes) and classes.dtype.kind != "b"
        return rows._replace(y=_encode(_as_labels(rows.y), classes, is_named))

    def _schema(self, rows: Rows) -> Schema:
        return replace(super()._schema(rows), flat=True)


def _computes_response(formula: str | None) -> bool:
    """Whether its left side is such as I(y == "lost"), which makes the classes 0 and 1 itself."""
    return isinstance(formula, str) and re.match(r"(`[^`]*`|[^`~～(])*\(", formula) is not None


def _as_labels(y: Any) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        # scikit-learn's contract asks for its own kind of warning, and these words.
        kind = getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)
        warnings.warn("A column-vector y was passed when a 1d array was expected", kind, 3)
        return labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y must be one column, but has the shape {labels.shape}")
    return labels


def _two_classes(labels: NDArray[Any]) -> NDArray[Any]:
    """The errors have the words that scikit-learn's contract asks for."""
    try:
        classes: NDArray[Any] = np.unique(labels)
    except TypeError:
        raise InputError("Unknown label type: y mixes kinds of value, or lacks some") from None
    if classes.dtype.kind == "c":
        raise InputError("Complex data not supported")
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise InputError("Unknown label type: continuous. y must hold classes, without NaN or inf")
    if len(classes) > 2:
        raise InputError(f"Only binary classification is supported. y has {len(classes)} classes")
    if len(classes) == 1:
        raise InputError("y has only one class, so there is nothing to fit")
    return classes


def _encode(labels: NDArray[Any], classes: NDArray[Any], is_named: bool | None = None) -> Any:
    """As text where that can be, so that a summary and a model's file name the classes."""
    names = [str(int(x)) if isinstance(x, int | float) else x for x in classes.tolist()]
    if is_named is None:
        is_named = names != ["0", "1"] and _keep_order(names, classes.dtype.kind in "iuf")
    known = np.isin(labels, classes)
    if is_named and all(isinstance(label, str) for label in classes.tolist()):
        return {"y": labels}
    if not known.all():
        raise InputError(f"y has {labels[~known][0]!r}, but the classes are {classes.tolist()}")
    is_second = np.asarray(labels == classes[-1])
    return {"y": np.where(is_second, names[-1], names[0])} if is_named else is_second * 1.0


def _keep_order(names: list[Any], are_numbers: bool) -> bool:
    """The core trims text and composes its accents, and puts what looks like a number first."""
    return are_numbers or all(
        isinstance(name, str)
        and name == unicodedata.normalize("NFC", name.strip())
        and not re.fullmatch(r"[-+.\deE]*|-?inf(inity)?|nan", name, re.IGNORECASE)
        for name in names
    )
