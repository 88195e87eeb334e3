"""Regression on a cluster: a tree reduction of each partition's statistics."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

from suitei._core import regression as core
from suitei.dask._partitions import located, reduce_tree
from suitei.dask._tables import partition_rows
from suitei.exceptions import InvalidArgument
from suitei.regression import Regression
from suitei.regression.estimator import solve
from suitei.regression.files import as_file, is_parquet
from suitei.regression.schema import Rows, Schema

_R = TypeVar("_R", bound=Regression)


class _Totals(NamedTuple):
    """Of consecutive partitions, the first of which is at `place`."""

    place: str
    design: core.Design
    statistics: core.Statistics | None
    """None if each partition's own design does not do for the others."""


def fit_regression(
    client: Client,
    regression: _R,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    precision_weight: Any = None,
) -> _R:
    """Fits `regression` as its `fit` would, partition by partition, and returns it.

    The data is read once, or twice if a range or a column's type must be agreed first. A
    smooth is checked in one more pass, and fitted again if it needs more knots. Under a
    family other than gaussian, the workers keep their rows for a pass at each step.

    Args:
        X: A Dask array or data frame, or CSV or Parquet files that the workers can open: a path,
            a directory, a glob pattern, a `CsvFile`, or a list of those.
        y, sample_weight, precision_weight: Collections with the rows of `X`. A weight may instead
            be the name of a column, and a formula may name the response.
    """
    options = regression._one_pass_options()
    rows = Rows(X, y, sample_weight, precision_weight)
    schema, _, partitions = partition_rows(rows, regression._schema)
    threads = regression._threads() if regression.threads else 1

    def reduce(design: core.Design | None) -> _Totals:
        summarise, merge = (dask.delayed(f, pure=False) for f in (_summarise, _merge))
        job = dask.delayed(_Job(schema, design, threads), pure=False, traverse=False)
        leaves = [summarise(job, place, *rows) for place, rows in partitions]
        root = reduce_tree(leaves, lambda run: merge(*run))
        totals: _Totals = client.compute(root).result()
        return totals

    def more_knots(design: core.Design, model: core.Model) -> core.Design | None:
        job = dask.delayed(_Job(schema, design, threads), pure=False, traverse=False)
        shared = dask.delayed(model, pure=False, traverse=False)
        check = dask.delayed(_more_knots, pure=False)
        checks = [check(job, shared, place, *rows) for place, rows in partitions]
        return next(filter(None, client.gather(client.compute(checks))), None)

    def fit_family(statistics: core.Statistics, run: core.Run) -> core.Model:
        job = dask.delayed(_Job(schema, None, threads), pure=False, traverse=False)
        shared = dask.delayed(statistics, pure=False, traverse=False)
        keep = dask.delayed(_KeptRows, pure=False)
        kept = client.compute([keep(job, shared, place, *rows) for place, rows in partitions])

        def ask(request: bytes) -> list[bytes]:
            replies = client.map(_KeptRows.answer, kept, request=request, pure=False)
            return list(client.gather(replies))

        return core.fit_on_cluster(statistics, options, ask, run)

    _, design, statistics = reduce(None)
    while True:
        statistics = statistics or reduce(design).statistics
        assert statistics is not None
        with regression._running() as run:
            is_gaussian = design.family == "gaussian"
            model = solve(statistics, options, run) if is_gaussian else fit_family(statistics, run)
        if not design.has_knots or (finer := more_knots(design, model)) is None:
            break
        design, statistics = finer, None
    return regression._adopt(schema.settled(statistics.design), model)


@dataclass(frozen=True)
class _Job:
    schema: Schema
    design: core.Design | None
    threads: int


class _KeptRows:
    """A partition, expanded on first use. If Dask moves it, only its source travels."""

    def __init__(self, job: _Job, statistics: core.Statistics, place: str, *part: Any) -> None:
        self.job, self.statistics, self.place, self.part = job, statistics, place, part

    def __reduce__(self) -> tuple[Any, ...]:
        return _KeptRows, (self.job, self.statistics, self.place, *self.part)

    def answer(self, request: bytes) -> bytes:
        with located(self.place):
            if "expanded" not in vars(self):
                data = self.job.schema.to_data(Rows(*self.part))
                run = core.Run(self.job.threads)
                self.expanded = core.FamilyPartition(self.statistics, data, run)
            return self.expanded.answer(request)


def _summarise(job: _Job, place: str, *part: Any) -> _Totals:
    run = core.Run(job.threads)
    with located(place):
        rows = Rows(*part)
        data = job.schema.to_data(rows)
        if job.design is not None:
            return _Totals(place, job.design, core.Statistics(job.design).added(data, run))
        design = core.Design(data, job.schema.to_formula(rows), run)
        if design.has_measured_range:
            return _Totals(place, design, None)
        return _Totals(place, design, core.Statistics(design).added(data, run))


def _more_knots(job: _Job, model: core.Model, place: str, *part: Any) -> core.Design | None:
    assert job.design is not None
    with located(place):
        data = job.schema.to_data(Rows(*part))
        return model.finer_design(job.design, data, core.Run(job.threads))


def _merge(first: _Totals, *others: _Totals) -> _Totals:
    _, design, statistics = first
    for other in others:
        with located(f"{other.place}, against {first.place}"):
            design = design.merged(other.design)
        statistics = statistics and other.statistics and _sum(statistics, other.statistics)
    return _Totals(first.place, design, statistics)


def _sum(left: core.Statistics, right: core.Statistics) -> core.Statistics | None:
    # An empty partition knows nothing of its columns, and so must not disagree.
    for empty, other in ((right, left), (left, right)):
        if empty.rows == empty.dropped_rows == 0:
            return other
    try:
        return left.merged(right)
    except InvalidArgument:
        return None


def predict(
    regression: Regression, X: Any, return_std: bool = False, *, precision_weight: Any = None
) -> Any:
    """`Regression.predict`, lazily and by partition.

    An array gives an array. A data frame or files give a series with the same index or, for
    several responses, a data frame.
    """
    names = ["mean", "sd"] if return_std else ["mean"]
    if isinstance(X, da.Array):
        found = _predict_array(regression, Rows(X, precision_weight=precision_weight), names)
    else:
        frame = _predict_frame(regression, Rows(X, precision_weight=precision_weight), names, None)
        responses = regression._solved().responses
        found = [
            frame[name]
            if len(responses) == 1
            else frame[_labels(regression, name)].rename(
                columns=dict(zip(_labels(regression, name), responses, strict=True))
            )
            for name in names
        ]
    return tuple(found) if return_std else found[0]


def predict_interval(
    regression: Regression, X: Any, level: float = 0.95, *, precision_weight: Any = None
) -> Any:
    """`Regression.predict_interval` as a lazy data frame, with a column for each of its fields.

    With several responses, the columns begin with their names, as in "height_mean".
    """
    names = ["mean", "sd", "lower", "upper", "mean_sd", "mean_lower", "mean_upper"]
    return _predict_frame(regression, Rows(X, precision_weight=precision_weight), names, level)


def _shared(regression: Regression) -> Any:
    """One copy for all the tasks. Dask already runs a task on each core."""
    regression._solved()
    copy = Regression(threads=regression.threads or 1, verbose=False)
    copy._model = regression._model
    return dask.delayed(copy, pure=False, traverse=False)


def _labels(regression: Regression, name: str) -> list[str]:
    responses = regression._solved().responses
    return [name] if len(responses) == 1 else [f"{response}_{name}" for response in responses]


def _predict_array(regression: Regression, rows: Rows, names: list[str]) -> list[Any]:
    model = _shared(regression)
    _, _, partitions = partition_rows(rows, lambda _: regression._model.schema, observed=False)
    work = dask.delayed(_predict_block, pure=False)
    blocks = [work(model, place, "sd" in names, *part) for place, part in partitions]
    tail = regression.coef_.shape[:-1]
    sizes = rows.X.chunks[0]
    return [
        da.concatenate(
            [
                da.from_delayed(block[name], (size, *tail), dtype=np.float64)
                for block, size in zip(blocks, sizes, strict=True)
            ]
        )
        for name in names
    ]


def _predict_block(regression: Regression, place: str, sd: bool, *rows: Any) -> dict[str, Any]:
    with located(place):
        return regression._predict(Rows(*rows), sd)[0]


def _predict_frame(
    regression: Regression, rows: Rows, names: list[str], level: float | None
) -> Any:
    model = _shared(regression)
    schema = regression._model.schema
    _, example, partitions = partition_rows(rows, lambda _: schema, observed=False)
    columns = {label: np.empty(0) for name in names for label in _labels(regression, name)}
    meta = pd.DataFrame(columns, index=getattr(example.X, "index", None))
    if level is not None:
        meta["flag"] = pd.Series(dtype="string")
    work = dask.delayed(_predict_table, pure=False)
    frames = [work(model, place, tuple(names), level, *part) for place, part in partitions]
    known = isinstance(rows.X, dd.DataFrame | dd.Series) and rows.X.known_divisions
    return dd.from_delayed(frames, meta, rows.X.divisions if known else None, verify_meta=False)


def _index_of(X: Any) -> Any:
    if (file := as_file(X)) is not None and is_parquet(file):
        # With no column at all, early pyarrow gives no rows either.
        first = importlib.import_module("pyarrow.parquet").read_schema(file.path).names[:1]
        return pd.read_parquet(file.path, columns=first).index
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def _predict_table(
    regression: Regression, place: str, names: Sequence[str], level: float | None, *part: Any
) -> Any:
    with located(place):
        rows = Rows(*part)
        if level is None:
            found, _ = regression._predict(rows, "sd" in names)
        else:
            weight = rows.precision_weight
            found = regression.predict_interval(rows.X, level, precision_weight=weight).to_dict()
    columns: dict[str, Any] = {}
    for name in names:
        labels = _labels(regression, name)
        columns |= dict(zip(labels, found[name].reshape(-1, len(labels)).T, strict=True))
    if level is not None:
        columns["flag"] = pd.array(found["flag"], dtype="string")
    return pd.DataFrame(columns, index=_index_of(rows.X))
