"""What the arguments X, y and the weights mean in terms of a formula's columns."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suitei._core import regression as core
from suitei.exceptions import InputError, InvalidArgument
from suitei.regression.columns import Column, as_rows, frame_keys, frame_rows, to_column, to_numbers
from suitei.regression.files import CsvFile, as_file, is_parquet, read_parquet


class Rows(NamedTuple):
    """The data arguments of a call. A weight is an array, or the name of a column of `X`."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    precision_weight: Any = None


@dataclass(frozen=True)
class Schema:
    """Settled by the first rows, and then applied to all others."""

    formula: str
    frequency_weights: str
    precision_weights: str
    features: tuple[str, ...]
    """The names of an array's columns."""
    named: bool
    """Whether those came with the data. If not, even a frame is read by position."""
    flat: bool = True
    """Whether a single response has no axis of its own."""
    predictors: tuple[str, ...] | None = None
    """The columns that the terms read, once `.` has been expanded."""
    logical: bool = True
    """False reads booleans as numbers, so that without a formula each column has one weight."""
    family: str | None = None
    """As it was stated."""

    @classmethod
    def infer(
        cls, formula: str | None, fit_intercept: bool, rows: Rows, family: str | None = None
    ) -> "Schema":
        if formula is not None and not isinstance(formula, str):
            raise InvalidArgument(f"formula must be text, as in 'y ~ x', not {formula!r}")
        _check_y(rows.y)
        features, named = _feature_names(rows.X, formula)
        text = (formula or "~ .").strip()
        if text.startswith(("~", "～")):
            names = [_unused(name, features) for name in _response_names(rows.y)]
            left = " + ".join(map(core.quote_name, names))
            if family == "binomial" and len(names) == 2:
                left = f"cbind({', '.join(map(core.quote_name, names))})"
            text = f"{left} {text}"
        return cls(
            text if fit_intercept else f"{text} - 1",
            _weight_name(rows.sample_weight, "sample_weight", features),
            _weight_name(rows.precision_weight, "precision_weight", features),
            features,
            named,
            flat=rows.y is None
            or (frame_keys(rows.y) is None and len(_responses(rows.y).shape) < 2),
            logical=formula is not None,
            family=None if family is None else str(family),
        )

    @classmethod
    def of_design(cls, design: core.Design) -> "Schema":
        formula, features = design.formula, tuple(design.features)
        named = features != _numbered("x", len(features))
        weights = formula.frequency_weights, formula.precision_weights
        return cls(formula.text, *weights, features, named).settled(design)

    def settled(self, design: core.Design) -> "Schema":
        """After a fit."""
        features, predictors = tuple(design.features), tuple(design.predictors)
        flat = self.flat or (self.formula.startswith("cbind") and design.family == "binomial")
        return replace(self, features=features, predictors=predictors, flat=flat)

    def weighted(self, sample_weight: Any) -> "Schema":
        """For the first batch that has frequency weights."""
        name = _weight_name(sample_weight, "sample_weight", self.features)
        return replace(self, frequency_weights=name)

    def to_formula(self, rows: Rows) -> core.Formula:
        formula = core.Formula(self.formula)
        # A table that holds the responses too is not the shape of later arrays.
        formula.features = [] if rows.y is None else list(self.features)
        formula.family = self.family
        formula.frequency_weights = self.frequency_weights
        formula.precision_weights = self.precision_weights
        return formula

    def to_data(
        self, rows: Rows, *, observed: bool = True, also: Sequence[str] = ()
    ) -> core.Table | core.CsvFile:
        """Views the rows. Unless `observed`, they need no responses or frequency weights."""
        self._check_weights(rows)
        if (file := as_file(rows.X)) is not None:
            if rows.y is not None or not all(isinstance(weight, str | None) for weight in rows[2:]):
                raise InvalidArgument(
                    "a file must hold the responses and weights itself\n"
                    "hint: name them, as in Regression('y ~ .').fit(path, sample_weight='n')"
                )
            if not is_parquet(file):
                return file._to_core()
            rows = rows._replace(X=self._read_parquet(file, rows, observed, also))
        rows = rows._replace(X=as_rows(rows.X, self.predictors or ()))

        responses, _, _ = core.formula_columns(self.formula)
        given = {} if rows.y is None else _split(rows.y, responses)
        weights = {self.precision_weights: rows.precision_weight}
        if observed:
            weights[self.frequency_weights] = rows.sample_weight
        for name, values in weights.items():
            if values is not None:
                given[name] = _take(rows.X, values) if isinstance(values, str) else values

        needed = self.columns_needed(observed)
        needed = needed and needed.union(also)
        table, present = self._predictor_table(rows.X, needed, weights, given)
        for name, values in given.items():
            what = "y" if name in responses else name
            _add(table, name, to_column(values, what), what)
        if observed and self.frequency_weights not in {"", *given, *present}:
            _add(table, self.frequency_weights, Column(np.broadcast_to(1.0, table.rows)), "weight")
        return table

    def columns_needed(self, observed: bool) -> set[str] | None:
        """Those of the terms and, if `observed`, of the responses. None stands for all."""
        responses, predictors, has_dot = core.formula_columns(self.formula)
        if has_dot and self.predictors is None:
            return None
        return {*(self.predictors or predictors), *(responses if observed else ())}

    def columns_to_read(self, present: list[Any], rows: Rows, observed: bool) -> list[Any]:
        needed = self.columns_needed(observed and rows.y is None)
        if needed is None or not self.named or not needed <= set(present):
            return present
        needed |= {self.frequency_weights, self.precision_weights}
        needed |= {weight for weight in rows[2:] if isinstance(weight, str)}
        return [name for name in present if name in needed]

    def _read_parquet(self, file: CsvFile, rows: Rows, observed: bool, also: Sequence[str]) -> Any:
        responses, predictors, _ = core.formula_columns(self.formula)
        weights = self.frequency_weights, self.precision_weights
        return read_parquet(
            file,
            {*responses, *predictors, *(self.predictors or ()), *weights, *also},
            lambda names: names if also else self.columns_to_read(names, rows, observed),
        )

    def _check_weights(self, rows: Rows) -> None:
        for kind, name, values in (
            ("sample_weight", self.frequency_weights, rows.sample_weight),
            ("precision_weight", self.precision_weights, rows.precision_weight),
        ):
            if values is not None and not name:
                raise InvalidArgument(
                    f"the model was fitted without {kind}\nhint: give it from the first fit on"
                )
            if isinstance(values, str) and values != name and as_file(rows.X):
                raise InvalidArgument(f"the model reads its {kind} from the column {name!r}")

    def _predictor_table(
        self, X: Any, needed: set[str] | None, optional: Container[str], given: Container[str]
    ) -> tuple[core.Table, Sequence[str]]:
        keys = frame_keys(X)
        if keys is None:
            matrix = _to_matrix(X, allow_vector=self.named and len(self.features) == 1)
            self._check_width(matrix.shape[1])
            table = core.Table(len(matrix))
            table.add_numbers(self.features, matrix)
            return table, self.features

        names = list(map(str, keys))
        if not (_are_names(keys) if self.named else set(self.features) <= set(names)):
            self._check_width(len(keys))
            names = list(self.features)
        # If a name is not there as spelled, the core looks for it among all the columns.
        if needed is None or not all(name in given for name in needed.difference(names)):
            needed = set(names)
        table = core.Table(frame_rows(X))
        for key, name in zip(keys, names, strict=True):
            if (name in needed or name in optional) and name not in given:
                what = f"column {key!r}"
                column = to_column(X[key], what)
                plain = column.meaning == core.Meaning.logical and not self.logical
                _add(table, name, Column(column.values) if plain else column, what)
        return table, names

    def _check_width(self, width: int) -> None:
        if width != len(self.features):
            raise InputError(
                f"X has {width} features, but Regression is expecting "
                f"{len(self.features)} features as input"
            )


def covering(schemas: Sequence[Schema]) -> Schema:
    """A schema whose table serves all of these, which have the same responses."""
    names: list[str] = []
    for schema in schemas:
        _, predictors, has_dot = core.formula_columns(schema.formula)
        names += schema.predictors or [*predictors, *(schema.features if has_dot else ())]
    first = next((schema for schema in schemas if schema.named), schemas[0])
    return replace(first, predictors=tuple(dict.fromkeys(names)))


def _check_y(y: Any) -> None:
    if isinstance(y, str):
        raise InvalidArgument(
            f"y must hold values, not the text {y!r}\n"
            "hint: name the response in a formula, as in Regression('y ~ .')"
        )


def _shape(values: Any, what: str) -> tuple[int, ...]:
    return tuple(values.shape if hasattr(values, "shape") else to_numbers(values, what).shape)


def _responses(y: Any, converted: bool = False) -> Any:
    """Numbers, or else one column of text. Unless `converted`, anything with a shape will do."""
    if hasattr(y, "shape") and not converted:
        return y
    try:
        return to_numbers(y, "y")
    except InputError:
        text = np.asarray(y, dtype=object)
        if text.ndim == 1 and any(isinstance(value, str) for value in text):
            return text
        raise


def _numbered(stem: str, count: int) -> tuple[str, ...]:
    return tuple(f"{stem}{index}" for index in range(count))


def _are_names(keys: list[Any]) -> bool:
    return any(isinstance(key, str) for key in keys)


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _feature_names(X: Any, formula: str | None) -> tuple[tuple[str, ...], bool]:
    if as_file(X) is not None:
        return (), True
    if (keys := frame_keys(X)) is not None:
        named = _are_names(keys)
        return tuple(map(str, keys)) if named else _numbered("x", len(keys)), named
    shape = _shape(X, "X")
    if formula and shape[1:] in ((), (1,)):
        # The one column of an array is whatever the formula calls it.
        _, predictors, _ = core.formula_columns(re.sub(r"^\s*(?=[~～])", "y", formula))
        if len(predictors) == 1:
            return tuple(predictors), True
    if len(shape) == 2 and shape[1] == 0:
        raise InputError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return _numbered("x", shape[1] if len(shape) == 2 else 0), False


def _response_names(y: Any) -> Sequence[str]:
    if y is None:
        raise InvalidArgument(
            "Regression requires y to be passed, but the target y is None\n"
            "hint: or name the response in a formula, as in Regression('y ~ .')"
        )
    if (keys := frame_keys(y)) is not None:
        return list(map(str, keys)) if _are_names(keys) else _numbered("y", len(keys))
    if len(shape := _responses(y).shape) == 2:
        return _numbered("y", shape[1])
    name = getattr(y, "name", None) if hasattr(y, "to_frame") else None
    return [name if isinstance(name, str) and name else "y"]


def _weight_name(values: Any, default: str, features: Container[str]) -> str:
    if values is None:
        return ""
    return values if isinstance(values, str) else _unused(default, features)


def _to_matrix(X: Any, allow_vector: bool) -> NDArray[Any]:
    matrix = to_numbers(X, "X")
    if matrix.ndim == 1 and allow_vector:
        return matrix[:, np.newaxis]
    if matrix.ndim != 2:
        raise InputError(
            f"X must have two dimensions, but has the shape {matrix.shape}\n"
            "hint: Reshape your data with reshape(-1, 1) for one column, or (1, -1) for one row"
        )
    return matrix


def _split(y: Any, names: list[str]) -> dict[str, Any]:
    """The columns of `y`, one for each name."""
    if (keys := frame_keys(y)) is not None:
        columns = [y[key] for key in (names if set(names) == set(keys) else keys)]
    elif hasattr(y, "to_frame"):
        columns = [y]
    else:
        array = _responses(y, converted=True)
        columns = list(array.T) if array.ndim == 2 else [array]
    if len(columns) != len(names):
        raise InputError(f"y has {len(columns)} columns, but the responses are made of {names}")
    return dict(zip(names, columns, strict=True))


def _take(X: Any, name: str) -> Any:
    if name not in (frame_keys(X) or ()):
        raise InputError(f"X has no column {name!r} to take the weights from")
    return X[name]


def _add(table: core.Table, name: str, column: Column, what: str) -> None:
    if column.values.shape != (table.rows,):
        raise InputError(f"{what} has the shape {column.values.shape}, but X has {table.rows} rows")
    if column.levels is None:
        table.add_numbers([name], column.values[:, np.newaxis])
    else:
        table.add_categories(name, column.values, column.levels)
    table.mark_last(column.meaning)
