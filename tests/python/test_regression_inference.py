"""Robust errors, tests, checks and plots. r/inference.R wrote the expected values."""

import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from suitei import InputError, InvalidArgument, Regression, SuiteiWarning
from suitei.regression import compare

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")

PATH = Path(__file__).parent / "r/table.csv"
TABLE = pd.read_csv(PATH)
FORMULA = "y ~ x*a + poly(z, 2) + wet"
R = {
    name: list(map(float, values))
    for name, *values in map(str.split, PATH.with_name("inference.tsv").read_text().splitlines())
}


def ml(formula=FORMULA, **settings):
    return Regression(formula, estimate="ml", **settings)


def codes_of(model):
    return [warning["code"] for warning in model.summary().to_dict()["warnings"]]


@pytest.mark.parametrize("data", [PATH, TABLE], ids=["file", "frame"])
@pytest.mark.parametrize(
    ("name", "settings", "weight"),
    [
        ("hc1", {"se": "hc1"}, None),
        ("hc3", {"se": "hc3"}, None),
        ("weighted_hc3", {"se": "hc3"}, "x"),
        ("cluster", {"cluster": "w"}, None),
        ("two_clusters", {"cluster": ["w", "x"]}, "x"),
        ("newey_west", {"newey_west": 3}, None),
    ],
)
def test_robust_errors_are_those_of_sandwich(data, name, settings, weight):
    model = ml(**settings).fit(data, precision_weight=weight)
    loaded = Regression.from_bytes(model.to_bytes())
    for one in (model, loaded, clone(loaded).fit(data, precision_weight=weight)):
        fit = one.summary(level=0.9)
        assert_allclose(fit.standard_errors, R[name], rtol=1e-9)
        assert_allclose(np.sqrt(np.diag(one.covariance_)), R[name], rtol=1e-9)
        law = stats.t(fit.test_df)
        assert_allclose(fit.upper - fit.coefficients, law.ppf(0.95) * fit.standard_errors)
        assert_allclose(fit.p_values, 2 * law.sf(np.abs(fit.coefficients / R[name])))


@pytest.mark.parametrize("settings", [{"se": "hc1"}, {"se": "hc3"}, {"cluster": "w"}])
def test_a_frequency_weight_repeats_the_row(settings):
    counts = np.arange(len(TABLE)) % 3
    weighted = ml(**settings).fit(TABLE, sample_weight=counts)
    repeated = ml(**settings).fit(TABLE.loc[TABLE.index.repeat(counts)])
    assert_allclose(weighted.covariance_, repeated.covariance_, atol=1e-12)


def test_newey_west_runs_across_chunks_and_threads():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 90_000))
    model = ml("y ~ 0 + x", newey_west=1).fit({"x": x, "y": y})
    scores = x * (y - model.coef_ * x)
    assert_allclose(model.covariance_, (scores @ scores + scores[1:] @ scores[:-1]) / (x @ x) ** 2)


def test_what_needs_the_rows_says_so(cli):
    cli("regress", "fit", PATH, "y ~ x", "--estimate", "ml", "--cluster", "w,k", "-o", "m")
    assert "clustered by w and k" in cli("inspect", "m").stdout
    assert "second pass" in cli("regress", "update", "m", PATH, status=2).stderr
    assert "second pass" in cli("regress", "merge", "m", "m", status=1).stderr
    piped = ("regress", "fit", "-", "y ~ x", "--se", "hc1")
    assert "ml and bayes" in cli(*piped, "--estimate", "map", input="", status=2).stderr
    assert "a pipe" in cli(*piped, "--estimate", "ml", input=PATH.read_text(), status=2).stderr
    with pytest.raises(InvalidArgument, match="second pass"):
        ml(se="hc1").partial_fit(TABLE)
    with pytest.raises(InvalidArgument, match="one kind"):
        ml(se="hc3", cluster="w").fit(TABLE)
    with pytest.raises(InputError, match=r"row 3 .* column 'k' names no cluster"):
        ml(cluster="k").fit(TABLE.assign(k=TABLE.k.mask(TABLE.index == 3)))
    assert "few_clusters" in codes_of(ml(cluster="k").fit(TABLE))


def test_terms_are_tested_as_in_r():
    fit = ml().fit(TABLE).summary()
    names = [("x", 1), ("a", 2), ("poly(z, 2)", 2), ("wet", 1), ("x:a", 2)]
    assert [test[:2] for test in fit.term_tests] == names
    assert_allclose([test.f_statistic for test in fit.term_tests], R["terms"])
    assert_allclose(fit.term_tests[1].p_value, stats.f(2, 151).sf(R["terms"][1]))
    weighted = ml().fit(TABLE, precision_weight="x").summary()
    assert_allclose([fit.aic, fit.bic, weighted.aic, weighted.bic], R["criteria"])
    robust = ml(se="hc3").fit(TABLE).summary()
    assert_allclose([robust.term_tests[-1].f_statistic, robust.f_statistic], R["robust_f"])
    ranked = compare([FORMULA], TABLE)
    assert_allclose(ranked.aic + ranked.bic, R["criteria"][:2])


def test_a_term_that_another_could_replace_has_no_test():
    tests = ml("y ~ x + I(2*x) + z").fit(TABLE).summary().term_tests
    assert [test.df for test in tests] == [0, 0, 1]
    assert_allclose(tests[2].f_statistic, ml("y ~ x + z").fit(TABLE).summary().t_values[2] ** 2)


def test_ill_conditioned_terms_keep_their_test():
    far, near = (ml(f"y ~ poly(x + {shift}, 4)").fit(TABLE).summary() for shift in (300, 0))
    assert_allclose(far.term_tests[0].f_statistic, near.f_statistic, rtol=1e-5)


def test_contrasts(cli, tmp_path):
    model, text = ml().fit(TABLE), "2*x + a[q] = a[r] + 1"
    (plain,), (robust,) = (m.test(text).contrasts for m in (model, ml(se="hc3").fit(TABLE)))
    assert_allclose([plain.estimate, plain.standard_error, robust.standard_error], R["contrast"])
    model.save(tmp_path / "m")
    found = cli.json(
        "regress", "test", "m", "x:a[q]", "x:a[r] = x:a[p]", "(x:a[q] - `x:a[r]`)/2 = 0"
    )
    assert found["joint"][0]["df"] == 2
    assert_allclose(found["joint"][0]["f_statistic"], R["terms"][-1])
    for one in (model, Regression(FORMULA).fit(TABLE)):
        fit, each = one.summary(0.8), one.test(*one.terms_, level=0.8).contrasts
        expected = [fit.coefficients, fit.standard_errors, fit.lower, fit.upper]
        assert_allclose([contrast[2:6] for contrast in each], np.transpose(expected))
    dependent = ml("y ~ x + I(2*x)").fit(TABLE).test("x", "x + 2*I(2*x)").contrasts
    assert [np.isnan(contrast.estimate) for contrast in dependent] == [True, False]
    for bad, message in {"x*z": "not linear", "a[s]": "a term", "1 = 2": "no term"}.items():
        with pytest.raises(InputError, match=message):
            model.test(bad)


def test_check_is_that_of_r():
    model = ml().fit(TABLE, precision_weight="x")
    check = model.check(TABLE)
    for name in ("standardised", "leverages", "cooks_distances"):
        assert_allclose(getattr(check, name)[:12], R[name])
    assert_allclose(check.fitted + check.residuals, TABLE.y)
    with pytest.warns(SuiteiWarning, match="not the rows of the fit"):
        assert np.isnan(model.check(TABLE.assign(y=-TABLE.y)).cooks_distances).all()
    shrunk = Regression(FORMULA, prior_scale="adaptive").fit(TABLE)
    assert 1 < shrunk.check(TABLE).leverages.sum() < 9


def test_the_report_names_the_outlying_row(cli, tmp_path):
    table = TABLE.rename(columns={"y": "<y>"})
    table.loc[[4, 122], "<y>"] = np.nan, 40
    table.to_csv(tmp_path / "t.csv", index=False)
    cli("regress", "fit", "t.csv", "`<y>` ~ x + offset(z)", "-o", "m")
    result = cli("regress", "check", "m", "t.csv", "--report", "r.html", "-o", "r.csv")
    assert re.search(r"Cook's distance\n123 ", result.stdout)
    assert "beyond 3: 1, where Normal noise would give 0.4" in result.stdout
    page, rows = (tmp_path / "r.html").read_text(), pd.read_csv(tmp_path / "r.csv")
    assert page.count(">123</text>") == 4 and "<y>" not in page
    assert_allclose(rows.fitted + rows.residual, table["<y>"][rows.row - 1])


def test_a_leave_one_out_error_that_rounding_decides_is_withheld():
    table = {"x": [*np.linspace(0, 1, 30), 1e3], "y": np.sin(np.arange(31.0))}
    ranked = compare(["y ~ x", "y ~ poly(x, 2)"], table, weight_precision=1e-6, noise_sd=1)
    errors = {one.formula: one.loo_rmse for one in ranked.candidates}
    assert np.isfinite(errors["y ~ x"]) and np.isnan(errors["y ~ poly(x, 2)"])
    assert "unreliable_loo" in str(ranked.to_dict()["warnings"])


def test_a_leave_one_out_error_is_right_or_withheld_at_high_degrees():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(0, 3, 10), random.uniform(7, 10, 10)]
    table = {"x": x, "y": np.sin(x) + 0.1 * random.normal(size=20)}
    # From the Gaussian process form of the same prior, in 150-digit arithmetic.
    for degree, exact in {18: 0.2109103, 20: 0.1516344, 22: 0.6052274, 23: 29.84911}.items():
        ranked = compare(f"y ~ poly(x, {degree})", table, weight_precision=0.1, noise_sd=0.1)
        found = ranked.candidates[0].loo_rmse
        assert found == pytest.approx(exact, rel=0.1) or (degree > 20 and np.isnan(found))


def test_coefficients_as_a_frame():
    fit = ml("y + w ~ x").fit(TABLE).summary()
    for backend in ("pandas", "polars"):
        frame = fit.to_frame(backend)
        assert list(frame["response"]) == list("yyww") and list(frame["term"]) == fit.terms * 2
        assert_allclose(frame["p_value"], fit.p_values.ravel())


def texts_in(svg):
    return [node.text for node in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    ("step", "tick"), [("30D", "2030"), ("D", "2024-03"), ("h", "2024-01-03"), ("min", "01:00")]
)
def test_a_time_axis_shows_dates(step, tick):
    table = TABLE.assign(t=pd.date_range("2024-01-01", periods=len(TABLE), freq=step))
    spelled = table.assign(t=table.t.dt.strftime("%d/%m/%Y %H:%M"))
    for formula, rows in (("y ~ t", table), ("y ~ as.Date(t, '%d/%m/%Y %H:%M')", spelled)):
        assert tick in texts_in(ml(formula).fit(rows).plot(rows))


def test_each_group_has_a_line():
    svg = ml("y ~ x*a + wet").fit(TABLE).plot(TABLE)
    assert {f"a {a}, wet {wet}" for a in "pqr" for wet in ("true", "false")} <= set(texts_in(svg))


def test_sampling_keeps_an_outlier():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 50_000))
    y[12_345], x[333] = 1000, -500
    texts = texts_in(ml("y ~ x").fit({"x": x, "y": y}).plot({"x": x, "y": y}))
    assert {"2000 of 50000 rows", "1000", "-500"} <= set(texts)


def test_published_values(cli, shared_data):
    def fit(name, formula, *flags):
        path = shared_data / f"regression/{name}.csv"
        return cli.json("regress", "fit", path, formula, "--estimate", "ml", "-o", "m", *flags)

    for flags, error in {
        "--se classical": 0.0285832878,
        "--se hc1": 0.0283951615,
        "--se hc3": 0.0284121013,
        "--cluster firm": 0.0505957259,
        "--cluster year": 0.0333889134,
        "--cluster firm,year": 0.0535580229,
    }.items():
        found = fit("petersen", "y ~ x", *flags.split())
        assert_allclose(found["standard_errors"][1], error, rtol=1e-8)
    found = fit("co2", "co2 ~ I(as.Date(date, '%Y%m%d') / 365.25)", "--newey-west", 8)
    assert_allclose(found["standard_errors"], [0.2475021663, 0.0151104514], rtol=1e-8)
    found = fit("penguins", "body_mass_g ~ flipper_length_mm + species + sex")
    figures = [*(test["f_statistic"] for test in found["term_tests"]), found["aic"], found["bic"]]
    assert_allclose(figures, [49.51573, 75.21772, 196.77065, 4740.774194, 4763.623049], rtol=1e-7)
    check = cli.json("regress", "check", "m", shared_data / "regression/penguins.csv")
    assert check["rows"][np.argmax(check["cooks_distances"])] == 40
    largest = [max(check["cooks_distances"]), max(check["leverages"])]
    assert_allclose(largest, [0.02783219, 0.03692829], rtol=2e-7)


def test_hypotheses_that_contradict_each_other_have_no_joint_test():
    model = ml().fit(TABLE)
    assert model.test("x = 1", "2*x = 2").joint[0].df == 1
    assert np.isnan(model.test("x = 1", "x = 0").joint[0].p_value)
