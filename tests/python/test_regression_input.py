"""Every way to hold the same rows gives the same fit."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from suitei import InputError, InvalidArgument, Regression, SuiteiWarning
from suitei.regression import CsvFile

pytestmark = pytest.mark.filterwarnings("ignore:.*missing:suitei.SuiteiWarning")

COLUMNS = {
    "y": [1.0, 2.5, 2.0, 4.75, 3.0, 8.0, 6.5, 9.0, 4.0, 5.0],
    "幅": [1, 2, 3, 4, None, 6, 7, 8, 9, 3],
    "site": ["b", "a", "b", "東", "a", "東", None, "a", "b", "a"],
    "wet": [True, False, False, True, True, False, True, True, False, None],
}


def least_squares():
    rows = pd.DataFrame(COLUMNS).dropna()
    design = np.c_[np.ones(len(rows)), rows["幅"], rows.site == "b", rows.site == "東", rows.wet]
    return np.linalg.lstsq(design.astype(float), rows.y, rcond=None)[0]


FRAMES = {
    "dict": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS, index=range(10, 0, -1)),
    "pandas objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas arrow": lambda: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda: pd.DataFrame(COLUMNS).astype({"site": "category"}),
    "decimals": lambda: COLUMNS | {"y": list(map(Decimal, COLUMNS["y"]))},
    "records": lambda: pd.DataFrame(COLUMNS).to_records(index=False),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars category": lambda: pl.DataFrame(COLUMNS).cast({"site": pl.Categorical}),
    "arrow": lambda: pl.DataFrame(COLUMNS).to_arrow(),
}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("formula", ["y ~ .", "y ~ 幅 + site + wet"])
def test_frames(kind, formula):
    frame = FRAMES[kind]()
    model = Regression(formula, estimate="ml").fit(frame)
    assert_allclose([model.intercept_, *model.coef_], least_squares())
    assert list(model.feature_names_in_) == ["幅", "site", "wet"]
    assert list(np.flatnonzero(np.isnan(model.predict(frame)))) == [4, 6, 9]


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_a_frame_and_a_series_need_no_formula(kind):
    frame = FRAMES[kind]()
    model = Regression(estimate="ml").fit(frame[["幅", "site", "wet"]], frame["y"])
    assert_allclose(model.coef_, least_squares()[1:])
    assert_allclose(model.predict(frame[["wet", "y", "site", "幅"]]), model.predict(frame))


def test_a_japanese_spreadsheet(tmp_path):
    rows = pd.DataFrame(COLUMNS).astype({"wet": float})
    rows.to_csv(
        tmp_path / "表.csv", sep=";", decimal=",", na_rep="欠", encoding="cp932", index=False
    )
    file = CsvFile(tmp_path / "表.csv", encoding="cp932", missing=["欠"])
    assert_allclose(Regression("y ~ .", estimate="ml").fit(file).coef_, least_squares()[1:])


def packed(X):
    records = np.zeros(X.shape, dtype=[("pad", "i1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.int8),
        lambda X: X.tolist(),
        packed,
        pd.DataFrame,
    ],
)
def test_arrays(arrange):
    random = np.random.default_rng(0)
    X, y = random.integers(-9, 9, (40, 3)).astype(float), random.normal(size=40)
    expected = np.linalg.lstsq(np.c_[np.ones(40), X], y, rcond=None)[0]
    model = Regression(estimate="ml").fit(arrange(X), y)
    assert_allclose(model.coef_, expected[1:])
    assert_allclose(model.predict(arrange(X)), X @ expected[1:] + expected[0])


def test_masked_entries_are_missing():
    X = np.ma.masked_equal([[1.0], [2], [-999], [4], [5]], -999)
    assert Regression().fit(X, [1, 3, 2, 5, 4]).summary().dropped_rows == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, pd.DataFrame])
def test_numbers_are_not_copied(dtype, wrap):
    random = np.random.default_rng(0)
    X, y = wrap(random.random((100_000, 8), dtype)), random.random(100_000)
    tracemalloc.start()
    Regression().fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < y.nbytes / 4


def test_names_that_collide_or_need_quotes():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(30, 4)), columns=["y", "sample_weight", "a `b`", "pi"])
    y, weights = random.normal(size=30), random.uniform(1, 2, 30)
    assert_allclose(
        Regression().fit(X, y, weights).coef_, Regression().fit(X.values, y, weights).coef_
    )


def test_weights_by_name_are_no_predictors():
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4], "n": [2, 1, 1, 3, 1]})
    model = Regression("y ~ .").fit(frame, sample_weight="n")
    assert_allclose(
        model.coef_, Regression("y ~ x").fit(frame.loc[frame.index.repeat(frame.n)]).coef_
    )
    assert model.partial_fit(frame).summary().observations == 16


def test_unused_columns_may_hold_anything():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 3, 2, 5], "tags": [[], [1], {}, None]})
    assert Regression("y ~ x").fit(frame).n_features_in_ == 1
    with pytest.raises(InputError, match="column 'tags'"):
        Regression("y ~ .").fit(frame)


def test_an_unseen_category_is_flagged():
    model = Regression("y ~ site").fit(COLUMNS)
    with pytest.warns(SuiteiWarning, match="categor"):
        found = pd.DataFrame(model.predict_interval({"site": ["a", "z", None]}).to_dict())
    assert list(found.flag) == ["", "unseen_category", "missing"]


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ width", (COLUMNS,), "no column 'width'"),
        ("y ~ log(site)", (COLUMNS,), "site"),
        ("y ~ x", ({"x": [1, 2, 3], "y": [1, 2]},), r"column 'y' has the shape \(2,\)"),
        ("y ~ x", (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]),), "name of its own"),
        (None, ([[1], [2], [3]], [1, 2]), r"y has the shape \(2,\), but X has 3 rows"),
        (None, ([["a"], ["b"]], [1, 2]), "X must hold real numbers"),
        (None, ([[1, 2], [3]], [1, 2]), "X must hold real numbers"),
        (None, (COLUMNS, "y"), "formula"),
        (None, ("data.csv", [1, 2]), "a file must hold"),
    ],
)
def test_bad_input_is_named(formula, arguments, message):
    with pytest.raises((InputError, InvalidArgument), match=message):
        Regression(formula).fit(*arguments)
