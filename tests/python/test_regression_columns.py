"""A column means one thing, whichever front end brings it."""

import datetime as dt
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sklearn
from distributed import Client
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_validate

import suitei.dask
from suitei import InputError, InvalidArgument, Regression, SuiteiWarning
from suitei.regression import CsvFile

pytestmark = pytest.mark.filterwarnings(
    "error::suitei.SuiteiWarning",
    "ignore:.*(missing|two categories|header is on|fit y exactly):suitei.SuiteiWarning",
)

RELEASED = Path(__file__).parent.parent / "releases/0.1.0"


def ml(formula=None, **settings):
    return Regression(formula, estimate="ml", **settings)


def reloaded(model):
    return Regression.from_bytes(model.to_bytes())


@pytest.fixture(scope="module")
def client():
    with Client(processes=False, n_workers=1, dashboard_address=None, silence_logs=50) as client:
        yield client


def random_table(seed, rows=90):
    random = np.random.default_rng(seed)
    start = dt.datetime(2024, 1, 1)
    table = {
        "x": random.normal(size=rows).round(3).tolist(),
        "code": random.choice([3, 12, 2**60, 2**60 + 1], rows).tolist(),
        "site": random.choice(["a", "b c", "東", "d,e"], rows).tolist(),
        "wet": (random.random(rows) < 0.5).tolist(),
        "day": [start.date() + dt.timedelta(int(n)) for n in random.integers(0, 500, rows)],
        "at": [start + dt.timedelta(seconds=int(n)) for n in random.integers(0, 10**7, rows)],
        "week": [start.date() + dt.timedelta(7 * int(n)) for n in random.integers(0, 3, rows)],
        "y": random.normal(size=rows).round(3).tolist(),
    }
    for name in ("x", "site", "wet", "day", "at", "y"):
        for row in random.integers(0, rows, 2):
            table[name][row] = None
    return table


def front_ends(table, folder):
    typed = pd.DataFrame(table).astype({"wet": "boolean", "day": "datetime64[s]"})
    typed.to_csv(folder / "pandas.csv", index=False)
    pl.DataFrame(table).write_csv(folder / "polars.csv")
    pl.DataFrame(table).write_parquet(folder / "table.parquet")
    spelled = {name: [v if v is None else str(v) for v in table[name]] for name in ("wet", "day")}
    return {
        "CSV from pandas": folder / "pandas.csv",
        "CSV from polars": folder / "polars.csv",
        "Parquet": folder / "table.parquet",
        "dict": table,
        "strings": table | spelled,
        "pandas objects": pd.DataFrame(table, dtype=object),
        "pandas": typed.assign(at=typed["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        "pandas on Arrow": pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.DataFrame(table),
        "Arrow": pa.table(table | {"site": pa.array(table["site"]).dictionary_encode()}),
        "Dask": dd.from_pandas(typed, npartitions=3),
        "Dask on Parquet": dd.read_parquet(folder / "table.parquet"),
    }


@pytest.mark.parametrize(
    ("seed", "formula", "estimate"),
    [
        (0, "y ~ x + site + wet + day + at + factor(code)", "ml"),
        (1, "y ~ x*wet + site + poly(day, 2) + factor(week)", "bayes"),
        (2, "y ~ 0 + wet + x:wet + I(site == '東' | at >= '2024-02-15 09:00') + scale(at)", "ml"),
        (3, "y ~ fourier(days(day), 1, 365.25) + factor(wet) + cut(x, 2) + rbf(at, 3)", "map"),
    ],
)
def test_any_front_end_fits_and_any_other_predicts(client, tmp_path, seed, formula, estimate):
    inputs = front_ends(random_table(seed), tmp_path)
    expected = None
    for fitted_by, data in inputs.items():
        model = Regression(formula, estimate=estimate)
        if fitted_by.startswith("Dask"):
            suitei.dask.fit_regression(client, model, data)
        else:
            model.fit(data)
        model = reloaded(model)
        for predicted_by, rows in inputs.items():
            if predicted_by.startswith("Dask"):
                found = suitei.dask.predict(model, rows).compute(scheduler="sync").to_numpy()
            else:
                found = model.predict(rows)
            expected = found if expected is None else expected
            assert_allclose(found, expected, atol=1e-7, err_msg=f"{fitted_by}, {predicted_by}")
    assert 75 < np.isfinite(expected).sum() < 90


DAYS = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=5), "y": [1.0, 3, 5, 7, 9.5]})


def test_a_time_keeps_its_unit(tmp_path):
    DAYS.to_csv(tmp_path / "days.csv", index=False)
    in_days, in_seconds = ml("y ~ day").fit(tmp_path / "days.csv"), ml("y ~ day").fit(DAYS)
    assert_allclose([in_days.coef_, in_seconds.coef_ * 86400], 2.1)
    with pytest.raises(InvalidArgument, match="'day' in days, the other in seconds"):
        in_days.merge(in_seconds)
    assert_allclose(reloaded(in_days).partial_fit(DAYS).coef_, 2.1)
    assert_allclose(ml("y ~ day").fit(DAYS.assign(day=DAYS.day.dt.to_period("D"))).coef_, 2.1)
    with pytest.warns(SuiteiWarning, match=r"write days\(day\)"):
        ml("y ~ fourier(day, 1, 7)").fit(DAYS)


def test_a_partition_without_times_does_not_lose_the_unit(client, tmp_path):
    (tmp_path / "0.csv").write_text("day,y\n,1\n")
    DAYS.to_csv(tmp_path / "1.csv", index=False)
    model = suitei.dask.fit_regression(client, ml("y ~ day"), tmp_path / "*.csv")
    assert_allclose(model.predict(DAYS[:1]), 0.9)
    (tmp_path / "digits.txt").write_text("day\n20240301\n")
    with pytest.warns(SuiteiWarning) as caught:
        model.predict(tmp_path / "digits.txt")
    assert "numbers where the model has times" in str(caught[0].message)


def test_a_model_without_a_unit_says_so():
    model = Regression.load(RELEASED / "models/regression/dates.suitei")
    with pytest.warns(SuiteiWarning, match="records no unit"):
        model.predict({"date": DAYS.day})


def test_zones_name_one_instant():
    spellings = ["2024-03-01", "2024-03-01 09:00:00+09", "2024-03-01 00:00:00 UTC"]
    spellings += ["2024-02-29T18:30-05:30", "2024-03-01 09:00 +0900", "2024-03-01 09:00 GMT+9"]
    assert_allclose(ml("y ~ day").fit(DAYS).predict({"day": spellings}), 0.9, atol=1e-9)


@pytest.mark.parametrize("from_file", [False, True])
def test_dates_in_other_forms(tmp_path, from_file):
    def table(form, kind=str):
        rows = DAYS.assign(day=(DAYS.day - pd.Timedelta(days=2)).dt.strftime(form).astype(kind))
        rows.to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv" if from_file else rows

    with pytest.warns(SuiteiWarning, match=r'as.Date\(day, "%Y%m%d"\)'):
        ml("y ~ day").fit(table("%Y%m%d", int))
    for form, kind in (("%Y%m%d", int), ("%d/%m/%Y", str)):
        model = reloaded(ml(f"y ~ as.Date(day, '{form}')").fit(table(form, kind)))
        assert_allclose(model.coef_, 2.1)
        assert_allclose(model.predict(DAYS[:1]), 5.1)
    with pytest.raises(InputError, match="'28/02/2024' in column 'day' is not a date"):
        ml("y ~ as.Date(day, '%m/%d/%Y')").fit(table("%d/%m/%Y"))


def test_truth_values_in_any_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("y,wet\n1,False\n3,TRUE\n2,false\n5,True\n")
    model = reloaded(ml("y ~ wet").fit(tmp_path / "t.csv"))
    for column in ([True, False], ["true", "FALSE"], np.array([True, False]), [1, 0]):
        assert_allclose(model.predict({"wet": column}), [4, 1.5])
    old = Regression.load(RELEASED / "models/regression/nested.suitei")
    spelled = old.predict({"holiday": "True", "temperature": 9})
    assert old.predict({"holiday": True, "temperature": 9}) == spelled


def test_indicators_without_a_formula_have_one_weight_each():
    X = pd.get_dummies(pd.Series(list("aabbc")))
    assert_allclose(ml(fit_intercept=False).fit(X, [1, 3, 4, 6, 9]).coef_, [2, 5, 9])


def test_a_null_in_a_dictionary_is_missing():
    site = pa.array(["a", "a", "b", "b", None]).dictionary_encode()
    model = ml("y ~ site").fit(pa.table({"site": site, "y": [0, 2, 3, 5, 99]}))
    assert_allclose([model.intercept_, *model.coef_], [1, 3])


def test_a_declared_order_gives_the_reference():
    order, values = ["low", "mid", "unused", "high"], ["high", "low", "mid", "low", None]
    for column in (
        pd.Series(pd.Categorical(values, order, ordered=True)),
        pd.Categorical(values, order, ordered=True),
        pd.Categorical(values, order),
        pd.Series(values, dtype=pd.CategoricalDtype(order)),
        pl.Series(values, dtype=pl.Enum(order)),
        pa.array(pd.Categorical(values, order, ordered=True)),
    ):
        model = reloaded(ml("y ~ dose").fit({"dose": column, "y": [9, 1, 4, 3, 0]}))
        assert model.terms_ == ["(Intercept)", "dose[mid]", "dose[high]"]
        assert_allclose(model.coef_, [2, 7])


@pytest.mark.parametrize("codes", [("007", "7"), ("1.1", "1.10"), (2**62, 2**62 + 1)])
def test_codes_that_differ_stay_distinct(tmp_path, codes):
    table = pd.DataFrame({"id": codes * 2, "y": [1, 5, 3, 7]})
    table.to_csv(tmp_path / "t.csv", index=False)
    for data in (table, tmp_path / "t.csv", {"id": table.id.to_numpy(), "y": table.y}):
        assert_allclose(reloaded(ml("y ~ factor(id)").fit(data)).predict(table), [2, 6, 2, 6])


def test_a_code_matches_its_number_when_that_is_clear(tmp_path):
    (tmp_path / "t.csv").write_text("y,id\n1,1\n3,1\n5,02\n7,2.50\n")
    model = reloaded(ml("y ~ factor(id)").fit(tmp_path / "t.csv"))
    assert model.terms_[1:] == ["id[2]", "id[2.5]"]
    for column in ([1.0, 2, 2.5], ["1.0", "2", "2.5"]):
        assert_allclose(model.predict({"id": column}), [2, 5, 7])


def test_the_model_holds_the_order_of_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 4)), columns=list("abcy"))
    whole, apart = ml("y ~ c + a").fit(frame), ml("y ~ c + a").fit(frame[list("abc")], frame.y)
    assert_allclose(reloaded(whole).predict(frame[["a", "c"]].to_numpy()), whole.predict(frame))
    assert_allclose(reloaded(apart).predict(frame[list("abc")].to_numpy()), whole.predict(frame))


def test_one_row_needs_no_table():
    frame = pd.DataFrame(random_table(0)).dropna()
    model = ml("y ~ x + site + wet + at").fit(frame)
    for row in (frame.iloc[3], frame.iloc[3].to_dict()):
        assert_allclose(model.predict(row), model.predict(frame)[3:4])


@pytest.mark.parametrize("empty", [1500, 90_000])
def test_a_column_may_start_empty(cli, empty):
    text = "y,site\n" + "1.5,\n" * empty + "1,a\n3,a\n5,b\n"
    fit = cli.json("regress", "fit", "-", "y ~ site", "--estimate", "ml", input=text)
    assert (fit["coefficients"], fit["dropped_rows"]) == ([2, 3], empty)


def test_a_workbook_reads_like_its_csv(tmp_path):
    table = pd.DataFrame(random_table(0)).drop(columns="code")
    table.to_excel(tmp_path / "book.xlsx", index=False, startrow=2, na_rep="NA")
    formula = "y ~ x + site + wet + day + at"
    found = ml(formula).fit(tmp_path / "book.xlsx").predict(tmp_path / "book.xlsx")
    assert_allclose(found, ml(formula).fit(table).predict(table), atol=1e-7)
    for name in ("bad.xlsx", "bad.parquet"):
        (tmp_path / name).write_text("y,x\n1,2\n")
        with pytest.raises(InputError, match=name):
            ml("y ~ x").fit(tmp_path / name)


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(hidden)
    book.save(path)
    return path


def line(slope):
    return [["x", "y"], *([x, slope * x] for x in (1, 2, 4))]


def test_the_first_visible_sheet_is_read_unless_another_is_named(tmp_path):
    path = workbook(tmp_path / "b.xlsx", ["old"], old=line(1), new=line(2), 売上=line(3))
    for sheet, slope in ((None, 2), ("old", 1), ("売上", 3)):
        assert ml("y ~ x").fit(CsvFile(path, sheet=sheet)).coef_[-1] == pytest.approx(slope)
    with pytest.raises(InputError, match=r"b.xlsx: there is no sheet 'New'\n.*'old', 'new'"):
        ml("y ~ x").fit(CsvFile(path, sheet="New"))
    with pytest.raises(InvalidArgument, match="not a workbook"):
        ml("y ~ x").fit(CsvFile("table.csv", sheet="new"))


def test_durations_in_a_workbook_count_seconds(tmp_path):
    rows = [[dt.timedelta(hours=26), 93600], [dt.timedelta(seconds=90.5), 90.5], [dt.time(1), 3600]]
    model = ml("y ~ 0 + x").fit(workbook(tmp_path / "b.xlsx", laps=[["x", "y"], *rows]))
    assert (model.terms_, model.coef_.tolist()) == (["x"], pytest.approx([1]))
    assert model.predict(pd.DataFrame({"x": pd.to_timedelta(["2min"])})) == pytest.approx([120])


def test_a_workbooks_text_follows_the_decimal_mark_and_its_numbers_stay(tmp_path):
    rows = [["x", "y"], ["1,5", 3], [2.125, "4,25"], ["1.000,5", 2001], [1.5e-7, 3e-7]]
    file = CsvFile(workbook(tmp_path / "b.xlsx", data=rows), decimal=",")
    assert_allclose(ml("y ~ x").fit(file).predict(file), [3, 4.25, 2001, 3e-7], atol=1e-10)


def test_an_error_in_a_workbook_names_it_and_the_row(tmp_path):
    path = workbook(tmp_path / "b.xlsx", data=[[], *line(2), ["many", 1]])
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}:6: .*many"):
        ml("y ~ log(x)").fit(path)


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ms")])
def test_parquet_may_hold_the_last_date_there_is(tmp_path, kind):
    days = [dt.date(2024, 1, 1), dt.date(2025, 1, 1), None, dt.date(9999, 12, 31)]
    y = [(day - days[0]).days if day else 0 for day in days]
    pq.write_table(pa.table({"day": pa.array(days).cast(kind), "y": y}), tmp_path / "t.parquet")
    found = ml("y ~ day").fit(tmp_path / "t.parquet").predict(tmp_path / "t.parquet")
    assert_allclose(found, [0, 366, np.nan, y[-1]], atol=1e-6)


@pytest.mark.parametrize("name", ["sales", "sales.parquet"])
def test_a_folder_of_parquet_is_one_table(tmp_path, name):
    table = pd.DataFrame({"year": [1, 1, 2, 2, 3], "x": [0, 1, 3, 2, 7], "y": [1, 2, 4, 8, 9]})
    table.to_parquet(tmp_path / name, partition_cols=["year"])
    (tmp_path / name / "_SUCCESS").touch()
    found = ml("y ~ .").fit(tmp_path / name).predict(table)
    assert_allclose(found, ml("y ~ .").fit(table).predict(table))


def test_a_saved_index_is_a_column_only_if_the_formula_names_it(tmp_path):
    table = pd.DataFrame({"t": [1, 2, 4, 9], "x": [0, 1, 3, 2], "y": [1, 2, 4, 8]})
    table.set_index("t").to_parquet(path := tmp_path / "t.parquet")
    for formula, meant in (("y ~ t + x", "y ~ t + x"), ("y ~ .", "y ~ x"), ("t ~ x", "t ~ x")):
        assert_allclose(ml(formula).fit(path).predict(path), ml(meant).fit(table).predict(table))


def test_prediction_keeps_the_input_and_its_names(cli, tmp_path):
    ml("y ~ site").fit({"site": list("aab"), "y": [1, 3, 5]}).save(tmp_path / "m")
    result = cli("regress", "predict", "m", "-", input='site,mean,flag\n" a ", 7 , =1\n')
    (row,) = pd.read_csv(io.StringIO(result.stdout), dtype=str).to_dict("records")
    kept = [row[name] for name in ("site", "mean", "flag", "predicted_mean")]
    assert kept == [" a ", " 7 ", "' =1", "2"]
    assert "predicted_mean, predicted_flag" in result.stderr


def test_batches_from_several_threads_all_count():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(64, 3000, 3)), random.normal(size=(64, 3000))
    model = ml(threads=1)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(model.partial_fit, X, y))
    assert model.summary().rows == y.size
    assert_allclose(model.coef_, ml().fit(X.reshape(-1, 3), y.ravel()).coef_)


def test_weights_are_routed_as_for_scikit_learn_s_own():
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(60, 2)), random.normal(size=60), random.uniform(1, 9, 60)
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            for model in (ml(), LinearRegression())
        )
        scores = [
            cross_validate(model, X, y, params={"sample_weight": weights})["test_score"]
            for model in (ours, theirs)
        ]
        search = GridSearchCV(ours, {"fit_intercept": [True]}).fit(X, y, sample_weight=weights)
    assert_allclose(*scores)
    assert_allclose(search.best_estimator_.coef_, theirs.fit(X, y, weights).coef_)


def test_weights_that_sum_to_one_are_questioned():
    X, y = np.arange(20.0)[:, None], np.arange(20.0) % 7
    with pytest.raises(InputError, match="only 1 of 20 rows; if they are relative"):
        Regression().fit(X, y, np.full(20, 0.05))
    with pytest.warns(SuiteiWarning) as caught:
        ml().fit(X, y, np.full(20, 0.05))
    assert "scale them to a mean of 1" in str(caught[0].message)
