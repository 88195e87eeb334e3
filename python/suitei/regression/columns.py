"""From arrays and data frames to the core's columns, copying as little as possible."""

import numbers
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from suitei._core.regression import Meaning
from suitei.exceptions import InputError, InputTypeError

# Whole numbers past this are spelled out, so that identifiers stay distinct.
_EXACT = 2**53


class Column(NamedTuple):
    values: NDArray[Any]
    """Numbers, or indices into `levels`, where negative is missing."""
    meaning: Meaning = Meaning.as_stored
    levels: list[str] | None = None


def frame_keys(data: Any) -> list[Any] | None:
    """What `data[key]` takes to give a column, if `data` has columns of that kind."""
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    if hasattr(type(data), "toarray"):
        return None  # One kind of sparse matrix is a mapping.
    if isinstance(data, Mapping):
        return list(data)
    if hasattr(type(data), "column_names"):
        return list(data.column_names)
    if nw.dependencies.is_polars_lazyframe(data):
        raise InputTypeError("a lazy frame has no rows yet\nhint: call its collect()")
    return list(data.columns) if hasattr(type(data), "columns") else None


def frame_rows(frame: Any) -> int:
    return len(next(iter(frame.values()), ())) if isinstance(frame, Mapping) else len(frame)


def to_numbers(values: Any, what: str) -> NDArray[Any]:
    """An array of float32 or float64, which views `values` if those are such already."""
    if hasattr(type(values), "toarray"):
        raise InputTypeError(f"{what} is sparse\nhint: pass toarray(), or partial_fit its blocks")
    if hasattr(type(values), "__dask_graph__"):
        raise InputTypeError(f"{what} is a Dask collection\nhint: use suitei.dask")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if array.dtype.kind in "mM":
            array = _seconds(array)
        elif array.dtype not in (np.float32, np.float64):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(f"{what} must hold real numbers: {error}") from None
    if np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, array)
    # The core counts strides in elements, which a field of a packed record may not allow.
    aligned = array.flags.aligned and not any(step % array.itemsize for step in array.strides)
    return array if aligned else array.copy()


def as_rows(X: Any, predictors: Collection[str]) -> Any:
    """Makes a table of one row: a mapping of scalars, or a series indexed by the predictors."""
    if nw.dependencies.is_pandas_like_series(X) and X.index.dtype.kind == "O":
        X = X.to_dict() if predictors and all(name in X.index for name in predictors) else X
    if isinstance(X, Mapping) and frame_keys(X) and all(map(_is_scalar, X.values())):
        return {name: [value] for name, value in X.items()}
    return X


def to_column(values: Any, what: str) -> Column:
    """The values with their type. The core decides what that means in a model."""
    if getattr(values, "ndim", 1) != 1:
        raise InputError(
            f"{what} must be one column, but has the shape {values.shape}\n"
            "hint: give each column a name of its own"
        )
    if (pd := nw.dependencies.get_pandas()) and isinstance(values, pd.Categorical | pd.Index):
        values = pd.Series(values)
    if (pa := nw.dependencies.get_pyarrow()) and isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    try:
        if nw.dependencies.is_into_series(values):
            return _series_column(nw.from_native(values, series_only=True), what)
        is_array = hasattr(values, "__array__")
        array = np.asanyarray(values) if is_array else np.array(values, dtype=object)
        if array.dtype.kind in "OUST" or (array.dtype.kind in "iu" and _is_long(array)):
            return _encoded(*_factorize(array.tolist()))
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{what} must hold numbers or text: {error}") from None
    meanings = {"b": Meaning.logical, "M": Meaning.seconds}
    return Column(to_numbers(array, what), meanings.get(array.dtype.kind, Meaning.as_stored))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _is_long(integers: NDArray[Any]) -> bool:
    return integers.size > 0 and max(abs(float(integers.min())), float(integers.max())) >= _EXACT


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    spans = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.asarray(spans / np.timedelta64(1, "s"))


def _as_floats(series: nw.Series[Any]) -> NDArray[np.float64]:
    """With NaN for null. Arrow's own cast refuses an integer that it would have to round."""
    values = series.fill_null(0).to_numpy().astype(np.float64)
    values[series.is_null().to_numpy().astype(bool)] = np.nan
    return values


def _series_column(series: nw.Series[Any], what: str) -> Column:
    kind = series.dtype
    if kind == nw.Boolean:
        return Column(_as_floats(series.cast(nw.Int8)), Meaning.logical)
    if kind in (nw.Datetime, nw.Date):
        times = series.cast(nw.Datetime) if kind == nw.Date else series
        return Column(_as_floats(times.dt.timestamp("us")) / 1e6, Meaning.seconds)
    if kind.is_float() or kind.is_integer() or kind == nw.Duration:
        array = series.to_numpy()
        if kind.is_float() and array.dtype == object:  # Early pandas leaves its NA there.
            array = _as_floats(series)
        if not (kind.is_integer() and _is_long(array[array == array])):
            return Column(to_numbers(array, what))
    native = series.to_native()
    if nw.is_ordered_categorical(series) and kind == nw.Enum:
        levels = list(kind.categories)  # type: ignore[attr-defined]
    elif nw.is_ordered_categorical(series) and not series.implementation.is_polars():
        # Early polars calls a Categorical ordered, though only by first appearance.
        levels = series.cat.get_categories().to_list()
    elif kind == nw.Categorical and series.implementation.is_pandas_like():
        # pandas sorts the categories, unless their order was declared.
        levels = series.cat.get_categories().to_list()
        if levels == sorted(levels, key=lambda level: (isinstance(level, str), level)):
            levels = None
    else:
        levels = None
    if hasattr(native, "factorize"):
        codes, found = native.factorize()
        values = list(found)
    elif kind in (nw.String, nw.Categorical, nw.Enum) and series.count() > 0:
        text = series.cast(nw.String)
        values = text.drop_nulls().unique().to_list()
        indices = text.replace_strict(values, list(range(len(values))), return_dtype=nw.Int32)
        codes = indices.fill_null(-1).to_numpy()
    else:
        codes, values = _factorize(series.to_list())
    if levels is None:
        return _encoded(codes, values, declared=kind == nw.Categorical)
    places = {level: place for place, level in enumerate(levels)}
    codes = np.array([*map(places.get, values), -1], np.int32).take(codes)
    return Column(codes, Meaning.ordered, list(map(_level_name, levels)))


def _factorize(values: list[Any]) -> tuple[NDArray[Any], list[Any]]:
    index: dict[Any, int] = {}
    codes = [-1 if _is_missing(value) else index.setdefault(value, len(index)) for value in values]
    return np.array(codes, dtype=np.int32), list(index)


def _is_missing(value: Any) -> bool:
    same = value == value  # For pandas' NA, this is NA.
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _encoded(codes: NDArray[Any], values: list[Any], declared: bool = False) -> Column:
    meaning = Meaning.as_stored if declared else Meaning.text
    if not declared and all(isinstance(v, numbers.Real | Decimal | np.bool_) for v in values):
        meaning = Meaning.numbers
        if not any(isinstance(v, numbers.Integral) and abs(int(v)) >= _EXACT for v in values):
            logical = bool(values) and all(isinstance(v, bool | np.bool_) for v in values)
            array = np.array([*values, np.nan], dtype=np.float64).take(codes)
            return Column(array, Meaning.logical if logical else Meaning.as_stored)
    return Column(codes.astype(np.int32), meaning, list(map(_level_name, values)))


def _level_name(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(getattr(value, "start_time", value))  # A period of pandas.
