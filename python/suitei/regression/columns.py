"""From arrays, data frames and files to the core's columns, copying as little as possible."""

import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suitei._core import regression as core
from suitei.exceptions import InputError, InputTypeError, InvalidArgument


@dataclass(frozen=True)
class CsvFile:
    """A delimited file with a header, possibly gzip, and how to read it. A path alone also does."""

    path: str | os.PathLike[str]
    encoding: str = "UTF-8"
    separator: str | None = None
    """By default the header decides."""
    decimal: str | None = None
    """Either "." or ","; by default the first rows decide."""
    missing: Sequence[str] = ()
    """Spellings of a missing value besides the usual ones."""

    def _to_core(self) -> core.CsvFile:
        file = core.CsvFile()
        missing = [self.missing] if isinstance(self.missing, str) else self.missing
        for name, value in (vars(self) | {"missing": missing}).items():
            try:
                setattr(file, name, value)
            except TypeError:
                raise InvalidArgument(f"a file's {name} cannot be {value!r}") from None
        return file


class Categories(NamedTuple):
    codes: NDArray[np.int32]
    """Indices into `levels`; negative is missing."""
    levels: list[str]


def as_file(data: object) -> CsvFile | None:
    if isinstance(data, str | os.PathLike):
        return CsvFile(data)
    return data if isinstance(data, CsvFile) else None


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
    if _library(data) == "polars" and hasattr(type(data), "collect"):
        raise InputTypeError("a lazy frame has no rows yet\nhint: call its collect()")
    return list(data.columns) if hasattr(type(data), "columns") else None


def frame_rows(frame: Any) -> int:
    return len(next(iter(frame.values()), ())) if isinstance(frame, Mapping) else len(frame)


def to_numbers(values: Any, what: str) -> NDArray[Any]:
    """An array of float32 or float64, which views `values` if those are such already."""
    if hasattr(type(values), "toarray"):
        raise InputTypeError(f"{what} is sparse\nhint: pass toarray(), or partial_fit its blocks")
    if _library(values) == "dask":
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


def to_column(values: Any, what: str) -> NDArray[Any] | Categories:
    """Text and categorical types give categories, and times give seconds since 1970."""
    if getattr(values, "ndim", 1) != 1:
        raise InputError(
            f"{what} must be one column, but has the shape {values.shape}\n"
            "hint: give each column a name of its own"
        )
    if _library(values) == "pandas":
        return _pandas_column(values, what)
    if _library(values) == "polars":
        return _polars_column(values, what)
    is_array = hasattr(values, "__array__")
    array = np.asanyarray(values) if is_array else np.array(values, dtype=object)
    if array.dtype.kind in "OUST":
        return _object_column(array.tolist(), what)
    return to_numbers(array, what)


def _library(value: object) -> str:
    """The package that defines the value's class, or a base of it."""
    packages = (kind.__module__.partition(".")[0] for kind in type(value).__mro__)
    return next((name for name in packages if name in ("pandas", "polars", "dask")), "")


def _seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    spans = times - np.datetime64(0, "s") if times.dtype.kind == "M" else times
    return np.asarray(spans / np.timedelta64(1, "s"))


def _pandas_column(series: Any, what: str) -> NDArray[Any] | Categories:
    kind = series.dtype.kind
    if kind == "M":
        return _seconds(series.to_numpy(dtype="datetime64[us]"))
    if kind in "biuf" and not isinstance(series.dtype, np.dtype):
        return to_numbers(series.to_numpy(dtype=np.float64, na_value=np.nan), what)
    if kind in "biufmc":
        return to_numbers(series.to_numpy(), what)
    try:
        codes, values = series.factorize()
    except TypeError as error:
        raise InputTypeError(f"{what} must hold numbers or text: {error}") from None
    return _from_codes(codes, list(values), declared=series.dtype.name == "category")


def _polars_column(series: Any, what: str) -> NDArray[Any] | Categories:
    import polars as pl

    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = series.cast(pl.String)
        levels = text.drop_nulls().unique()
        codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
        return Categories(codes.to_numpy(), levels.to_list())
    if series.dtype in (pl.Boolean, pl.Decimal, pl.Null):
        series = series.cast(pl.Float64)
    return to_column(series.to_numpy(), what)


def _object_column(values: list[Any], what: str) -> NDArray[Any] | Categories:
    index: dict[Any, int] = {}
    try:
        codes = [-1 if v is None or v != v else index.setdefault(v, len(index)) for v in values]
    except (TypeError, ValueError) as error:
        raise InputTypeError(f"{what} must hold numbers or text: {error}") from None
    return _from_codes(np.array(codes, dtype=np.int32), list(index), declared=False)


def _from_codes(
    codes: NDArray[Any], values: list[Any], declared: bool
) -> NDArray[Any] | Categories:
    if not declared and all(isinstance(v, numbers.Real | Decimal | np.bool_) for v in values):
        return np.array([*values, np.nan], dtype=np.float64).take(codes)
    return Categories(codes.astype(np.int32), list(map(_level_name, values)))


def _level_name(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    # One missing value turns integers into floats, which must name the same levels.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
