"""Cuts Dask collections and lists of files into partitions that `Regression` can read."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np

from suitei.dask._partitions import list_csv_files
from suitei.exceptions import InputError, InvalidArgument
from suitei.regression.schema import Rows, Schema


class Partition(NamedTuple):
    place: str
    """Names it in an error."""
    rows: Rows
    """Delayed values, or a file."""


def partition_rows(
    rows: Rows, schema_of: Callable[[Rows], Schema], observed: bool = True
) -> tuple[Schema, Rows, list[Partition]]:
    """The schema, the empty rows from which it was made, and the partitions in order."""
    if not isinstance(rows.X, da.Array | dd.DataFrame | dd.Series):
        return _partition_files(rows, schema_of)
    X = rows.X
    if isinstance(X, da.Array) and X.ndim == 2:
        X = X.rechunk({1: -1})
    others = [_aligned(X, getattr(rows, name), name) for name in Rows._fields[1:]]
    example = Rows(*map(_without_rows, [X, *others]))
    schema = schema_of(example)
    if isinstance(X, dd.DataFrame):
        # Selecting columns lets Dask leave the others unread.
        X = X[schema.columns_to_read(list(X.columns), rows, observed)]
    pieces = [_pieces(values, X.npartitions) for values in (X, *others)]
    partitions = [
        Partition(f"partition {index}", Rows(*part))
        for index, part in enumerate(zip(*pieces, strict=True))
    ]
    return schema, example, partitions


def _partition_files(
    rows: Rows, schema_of: Callable[[Rows], Schema]
) -> tuple[Schema, Rows, list[Partition]]:
    files = list_csv_files(rows.X)
    if rows.y is not None or not all(isinstance(weight, str | None) for weight in rows[2:]):
        raise InvalidArgument(
            "files must hold the responses and weights themselves\n"
            "hint: name them, as in Regression('y ~ .') and sample_weight='n'"
        )
    partitions = [Partition(os.fspath(file.path), rows._replace(X=file)) for file in files]
    example = rows._replace(X=files[0])
    return schema_of(example), example, partitions


def _aligned(X: Any, values: Any, name: str) -> Any:
    """`values` cut at the same rows as `X`."""
    if values is None or isinstance(values, str):
        return values
    sizes = X.chunks[0] if isinstance(X, da.Array) else (np.nan,)
    if not dask.is_dask_collection(values):
        if np.isnan(sum(sizes)):
            raise InvalidArgument(f"{name} must be a Dask collection with the partitions of X")
        values = da.from_array(np.asarray(values), chunks=-1)
    if isinstance(values, da.Array):
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
        if not np.isnan(sum(sizes) + values.shape[0]):
            if values.shape[0] != sum(sizes):
                raise InputError(f"{name} has {values.shape[0]} rows, but X has {sum(sizes)}")
            values = values.rechunk({0: sizes})
    elif not isinstance(X, da.Array) and X.known_divisions and values.known_divisions:
        values = values.repartition(divisions=X.divisions)
    if values.npartitions != X.npartitions:
        raise InputError(
            f"{name} has {values.npartitions} partitions, but X has {X.npartitions}\n"
            "hint: take both from one collection, or let arrays compute_chunk_sizes()"
        )
    return values


def _without_rows(values: Any) -> Any:
    if isinstance(values, da.Array):
        return np.empty((0, *values.shape[1:]), values.dtype)
    return values._meta if dask.is_dask_collection(values) else values


def _pieces(values: Any, count: int) -> list[Any]:
    if isinstance(values, da.Array):
        return list(values.to_delayed().ravel())
    return list(values.to_delayed()) if dask.is_dask_collection(values) else [values] * count
