"""Noise that varies or is correlated, against the truth of generated tables and sums in NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from suitei import InvalidArgument, Regression


def growing(rows, seed=0):
    """The noise's sd is x, times 2 at level b."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"x": random.uniform(0.5, 5, rows), "z": random.normal(size=rows)},
    ).assign(g=random.choice(list("abc"), rows))
    sd = table.x * np.where(table.g == "b", 2, 1)
    return table.assign(y=table.x + table.z + sd * random.normal(size=rows), sd=sd)


FORMULA = "y ~ x + z + g"
TABLE, NEW = growing(1200), growing(600, seed=1)


def hc2_errors(design, y):
    influence = np.linalg.pinv(design)
    residuals = y - design @ (influence @ y)
    return np.sqrt(influence**2 @ (residuals**2 / (1 - (design * influence.T).sum(axis=1))))


def errors_of(table):
    design = np.column_stack(
        [np.ones(len(table)), table.x, table.z, table.g == "b", table.g == "c"]
    )
    return hc2_errors(design, table.y.to_numpy())


def assert_follows_the_noise(model, tolerance=0.01, widest=1.35):
    fit = model.summary()
    assert fit.noise == "uneven"
    assert_allclose(fit.standard_errors, errors_of(TABLE), rtol=tolerance)
    assert_allclose(
        fit.coefficients, Regression(FORMULA, estimate="ml").fit(TABLE).summary().coefficients
    )
    ratios = model.predict_interval(NEW).sd / NEW.sd
    assert ratios.quantile(0.05) > 0.8 and ratios.quantile(0.95) < widest


def reloaded(model):
    return Regression.from_bytes(model.to_bytes())


@pytest.mark.filterwarnings("error")
def test_coefficients_and_predictions_follow_uneven_noise():
    model = Regression(FORMULA).fit(TABLE)
    assert_follows_the_noise(model)
    assert {"x", "g"} <= set(model.summary().noise_covariates)
    assert "varies with" in repr(model.summary())
    assert model.check(TABLE).standardised[TABLE.sd > 6].std() == pytest.approx(1, abs=0.15)


def test_every_figure_has_the_same_covariance():
    model = Regression(FORMULA).fit(TABLE)
    fit, covariance = model.summary(), model.covariance_
    assert_allclose(np.sqrt(np.diag(covariance)), fit.standard_errors)
    each = model.test(*model.terms_).contrasts
    assert_allclose([one[3:6] for one in each], np.c_[fit.standard_errors, fit.lower, fit.upper])
    row = np.array([1, 0.5, 2, 1, 0])
    found = model.predict_interval({"x": 0.5, "z": 2, "g": "b"})
    assert_allclose(found.mean_sd**2, row @ covariance @ row)
    draws = model.draw(8000).coefficients
    assert_allclose(draws.std(axis=0), fit.standard_errors, rtol=0.03)
    assert (draws @ row).std() == pytest.approx(found.mean_sd[0], rel=0.03)


@pytest.mark.parametrize("law", ["normal", "heavy", "skewed"])
def test_even_noise_mostly_stays_even(law):
    found = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.normal(size=(200, 3))
        noise = {
            "normal": random.normal(size=200),
            "heavy": random.standard_t(3, 200),
            "skewed": random.exponential(size=200),
        }
        found.append(Regression().fit(x, x[:, 0] + noise[law]).summary().noise)
    assert found.count("even") >= (25 if law == "normal" else 22)


def test_intervals_cover_a_slope_and_both_ends():
    held = []
    for seed in range(100):
        random = np.random.default_rng(seed)
        x = np.r_[0.3, 3, random.lognormal(0, 0.7, 150)]
        y = x + x * random.normal(size=len(x))
        model = Regression().fit(x[2:, None], y[2:])
        fit, new = model.summary(), model.predict_interval(x[:2, None])
        held.append([fit.lower[1] < 1 < fit.upper[1], *((new.lower < y[:2]) & (y[:2] < new.upper))])
    assert (np.mean(held, axis=0) >= 0.88).all()


@pytest.mark.parametrize(
    "stated",
    [{"noise": "even"}, {"noise_sd": 3}, {"ridge": 0}, {"prior_scale": "integrate"}],
)
def test_a_stated_noise_or_prior_is_obeyed(stated):
    model = reloaded(Regression(FORMULA, **stated).fit(TABLE[:600])).partial_fit(TABLE[600:])
    assert model.summary().noise == "even"
    assert np.ptp(model.predict_interval(NEW).sd) < 0.05


def test_uneven_noise_can_be_asked_for(cli):
    even = TABLE.assign(y=TABLE.y.sub(TABLE.x + TABLE.z) / TABLE.sd)
    even.to_csv(cli.directory / "even.csv", index=False)
    assert cli.json("regress", "fit", "even.csv", FORMULA)["noise"] == "even"
    found = cli.json("regress", "fit", "even.csv", FORMULA, "--noise", "uneven")
    assert found["noise"] == "uneven"
    assert_allclose(found["standard_errors"], errors_of(even), rtol=0.01)
    for settings in ({"estimate": "ml"}, {"noise_sd": 1}):
        with pytest.raises(InvalidArgument, match="uneven"):
            Regression(FORMULA, noise="uneven", **settings).fit(TABLE)
    with pytest.raises(InvalidArgument, match="differ in their noise"):
        first, second = (Regression(FORMULA, noise=n).fit(even[:50]) for n in ("even", "uneven"))
        first.merge(second)


def test_a_pipe_and_batches_give_the_fit_of_one_pass(cli):
    whole = Regression(FORMULA).fit(TABLE).summary()
    piped = cli.json("regress", "fit", "-", FORMULA, input=TABLE.to_csv(index=False))
    batched = Regression(FORMULA)
    for first in range(0, len(TABLE), 50):
        batched.partial_fit(TABLE[first : first + 50])
    assert_allclose([piped["lower"], batched.summary().lower], [whole.lower] * 2, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
@pytest.mark.parametrize("order", [None, "x", "g"])
@pytest.mark.parametrize("how", ["update", "merge"])
def test_saved_models_keep_learning_the_noise(how, order):
    # In falling order, each new level of g becomes the reference.
    table = TABLE.sort_values(order, ascending=False) if order else TABLE
    parts = [table[first : first + 100] for first in range(0, len(table), 100)]
    model = reloaded(Regression(FORMULA).fit(parts[0]))
    for part in parts[1:]:
        if how == "update":
            model = reloaded(model.partial_fit(part))
        else:
            model = model.merge(reloaded(Regression(FORMULA).fit(part)))
    assert_follows_the_noise(model, tolerance=0.06, widest=1.5)


def test_a_saved_model_predicts_the_same_and_holds_no_row():
    model = Regression(FORMULA).fit(TABLE)
    saved = model.to_bytes()
    assert reloaded(model).to_bytes() == saved
    assert_allclose(reloaded(model).predict_interval(NEW).upper, model.predict_interval(NEW).upper)
    for data in (saved, pickle.dumps(Regression(FORMULA).partial_fit(TABLE))):
        assert not any(value.tobytes() in data for value in TABLE.y.to_numpy())


def test_a_long_table_s_rare_rows_are_not_left_to_a_sample(cli):
    random = np.random.default_rng(0)
    rows = 150_000
    rare = (np.arange(rows) % 1500 == 7).astype(float)
    x = random.normal(size=rows)
    table = pd.DataFrame({"x": x, "rare": rare})
    table["y"] = x + (1 + 5 * rare) * np.exp(x / 4) * random.normal(size=rows)
    found = Regression("y ~ x + rare", threads=2).fit(table).summary()
    expected = hc2_errors(np.c_[np.ones(rows), x, rare], table.y.to_numpy())
    assert_allclose(found.standard_errors, expected, rtol=0.01)
    text = "A title\n\n" + table.to_csv(index=False)
    (cli.directory / "long.csv").write_text(text)
    from_file = cli.json("regress", "fit", "long.csv", "y ~ x + rare", "--threads", 1)
    assert_allclose(from_file["lower"], found.lower, rtol=1e-7)
    piped = cli.json("regress", "fit", "-", "y ~ x + rare", input=text)
    assert_allclose(piped["standard_errors"][:2], expected[:2], rtol=0.05)
    assert piped["upper"][2] - piped["lower"][2] > 0.7 * (found.upper[2] - found.lower[2])


def test_a_factor_of_many_levels_has_uneven_predictions():
    random = np.random.default_rng(0)
    level = np.arange(2400) % 400
    sd = 1 + level / 40
    table = {"level": level, "y": level + sd * random.normal(size=2400)}
    found = reloaded(Regression("y ~ factor(level)").fit(table)).predict_interval(table)
    assert_allclose(found.sd[[100, 390]], sd[[100, 390]] * np.sqrt(7 / 6), rtol=0.25)


def test_each_response_has_its_own_noise():
    table = TABLE.assign(even=np.random.default_rng(2).normal(size=len(TABLE)), exact=TABLE.x * 2)
    model = reloaded(Regression("y + even + exact ~ x + z + g").fit(table)).partial_fit(table[:5])
    assert model.summary().noise == ["uneven", "even", "even"]


def test_dask_gives_the_fit_of_one_pass():
    import dask.dataframe as dd
    from distributed import Client

    from suitei.dask import fit_regression

    with Client(processes=False, n_workers=1, dashboard_address=None, silence_logs=50) as client:
        model = fit_regression(client, Regression(FORMULA), dd.from_pandas(TABLE, npartitions=5))
    whole = Regression(FORMULA).fit(TABLE)
    assert_allclose(model.predict_interval(NEW).upper, whole.predict_interval(NEW).upper)


def test_a_weight_that_explains_the_noise_leaves_it_even():
    assert Regression(FORMULA).fit(TABLE, precision_weight=TABLE.sd**-2).summary().noise == "even"


def test_a_frequency_weight_repeats_the_row():
    counts = 1 + np.arange(200) % 2
    weighted = Regression(FORMULA).fit(TABLE[:200], sample_weight=counts)
    repeated = Regression(FORMULA).fit(
        TABLE.loc[TABLE.index[:200].repeat(counts)].sample(frac=1, random_state=0)
    )
    assert_allclose(weighted.summary().lower, repeated.summary().lower)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_extreme_units_are_saved_whole(unit):
    table = TABLE[:300].assign(x=TABLE.x * unit, y=TABLE.y * unit)
    found = reloaded(Regression(FORMULA).fit(table)).summary()
    assert_allclose(found.lower[1], Regression(FORMULA).fit(TABLE[:300]).summary().lower[1])


def test_a_level_without_noise_is_saved_whole():
    table = TABLE[:300].assign(y=TABLE.y.where(TABLE.g != "a", 0))
    model = reloaded(reloaded(Regression("y ~ g").fit(table)).partial_fit(table[:1]))
    quiet, noisy = model.predict_interval({"g": ["a", "b"]}).sd
    assert quiet < 0.1 * noisy
    assert noisy == pytest.approx(table.y[table.g == "b"].std(), rel=0.1)


def test_units_and_origins_do_not_matter():
    model = Regression("y ~ poly(x, 2) + z").fit(TABLE)
    moved = Regression("y ~ poly(x, 2) + z").fit(TABLE.assign(x=TABLE.x + 1e5, y=TABLE.y * 1e-9))
    found = moved.predict_interval(NEW.assign(x=NEW.x + 1e5))
    expected = model.predict_interval(NEW)
    assert_allclose([found.sd * 1e9, found.mean_sd * 1e9], [expected.sd, expected.mean_sd], 1e-5)


@pytest.mark.parametrize("groups", ["+ (1 | unit)", "| unit", "+ factor(unit)"])
def test_a_slope_within_groups_follows_the_noise(groups):
    random = np.random.default_rng(0)
    unit = np.arange(1600) // 5
    within = random.normal(size=1600)
    x = within + 5 * random.normal(size=320)[unit]
    y = x + 30 * random.normal(size=320)[unit] + np.abs(within) * random.normal(size=1600)
    found = (
        Regression(f"y ~ x {groups}", noise="uneven").fit({"x": x, "y": y, "unit": unit}).summary()
    )
    expected = hc2_errors(np.c_[x, np.eye(320)[unit]], y)[0]
    assert found.standard_errors[found.terms.index("x")] == pytest.approx(expected, rel=0.06)


@pytest.mark.filterwarnings("ignore:there are only")
@pytest.mark.parametrize("errors", [{"cluster": "unit"}, {"newey_west": 5}, {"se": "hc3"}])
def test_bayes_has_the_robust_intervals_of_ml(errors):
    table = TABLE.assign(unit=np.arange(len(TABLE)) // 100)
    expected = Regression(FORMULA, estimate="ml", **errors).fit(table)
    model = reloaded(Regression(FORMULA, **errors).fit(table))
    assert model.summary().errors == expected.summary().errors
    assert_allclose(model.summary().lower, expected.summary().lower, rtol=1e-5)
    contrasts = [one.test("g[b] = g[c]").contrasts[0].upper for one in (model, expected)]
    assert contrasts[0] == pytest.approx(contrasts[1], rel=1e-5)
    assert np.corrcoef(model.predict_interval(NEW).sd, NEW.sd)[0, 1] > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_residuals_that_follow_each_other_are_remarked_on(estimate):
    shocks = np.random.default_rng(0).normal(size=303)
    table = {"t": np.arange(300), "y": np.convolve(shocks, np.ones(4), "valid")}
    with pytest.warns(UserWarning, match=r"correlation of 0\.[67].*--newey-west.*--cluster"):
        Regression("y ~ t", estimate=estimate).fit(table)
    Regression("y ~ t", estimate=estimate, newey_west=6).fit(table)
    Regression("y ~ t", estimate=estimate).fit(table | {"y": shocks[:300]})


def test_noise_that_follows_the_gap_between_two_columns_is_found():
    ratios = []
    for seed in range(20):
        a, gap, noise = np.random.default_rng(seed).normal(size=(3, 300))
        table = {"a": a, "b": a + gap / 3, "y": a + np.abs(gap) * noise}
        model = reloaded(Regression("y ~ a + b").fit(table))
        model.partial_fit({name: column[:2] for name, column in table.items()})
        expected = hc2_errors(np.c_[np.ones(300), a, table["b"]], table["y"])[2]
        ratios.append(model.summary().standard_errors[2] / expected)
    assert np.sum(np.isclose(ratios, 1, atol=0.1)) >= 18


def test_large_crossed_groups_leave_each_row_its_own_noise():
    random = np.random.default_rng(0)
    a, b = random.integers(200, size=(2, 1600))
    x = random.integers(2, size=1600)
    effects = 3 * random.normal(size=(2, 200))
    y = effects[0, a] + effects[1, b] + (1 + x / 2) * random.normal(size=1600)
    table = {"a": a, "b": b, "x": x, "y": y}
    found = Regression("y ~ x + (1 | a) + (1 | b)").fit(table).predict_interval(table)
    noise = np.sqrt(found.sd**2 - found.mean_sd**2)
    assert_allclose([noise[x == 0].mean(), noise[x == 1].mean()], [1, 1.5], rtol=0.1)


@pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")
@pytest.mark.parametrize("rows", [12, 40])
@pytest.mark.parametrize("errors", [{"cluster": "row"}, {"se": "hc1"}])
def test_robust_errors_count_a_smooth_by_its_effective_degrees_of_freedom(errors, rows):
    table = TABLE[:rows].assign(row=np.arange(rows), y=TABLE.z + np.resize([1, -1], len(TABLE)))
    robust, even = (
        reloaded(Regression("y ~ z + s(x)", **settings).fit(table)).summary()
        for settings in (errors, {"noise": "even"})
    )
    assert robust.standard_errors[1] == pytest.approx(even.standard_errors[1], rel=0.25)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_few_events_are_enough_for_uneven_noise(sign):
    row = np.arange(1000)
    treated = 1.0 * (row < 100)
    y = sign * np.where(treated, row % 25 == 0, row % 50 == 0)
    found = Regression("y ~ treated").fit({"treated": treated, "y": y}).summary()
    assert_allclose(found.standard_errors, hc2_errors(np.c_[np.ones(1000), treated], y), rtol=0.02)


def test_hundreds_of_columns_do_not_make_the_noise_look_small():
    random = np.random.default_rng(0)
    X = random.normal(size=(1700, 310))
    sd = np.where(X[:, 0] > 0, 1.7, 1)
    model = Regression().fit(X[:1500], (sd * random.normal(size=1700))[:1500])
    found = model.predict_interval(X[1500:])
    assert model.summary().noise == "uneven"
    assert np.mean(found.sd**2 - found.mean_sd**2) == pytest.approx(np.mean(sd**2), rel=0.1)


@pytest.mark.parametrize(("levels", "rows"), [(4, 50), (10, 100)])
def test_a_large_level_s_residuals_do_not_pass_for_its_fitted_values(levels, rows):
    g = np.repeat(np.arange(levels), rows)
    found = []
    for seed in range(8):
        table = {"g": g, "t": g % 2, "y": g % 2 + np.random.default_rng(seed).normal(size=len(g))}
        model = Regression("y ~ t + (1 | g)").fit(table)
        assert_allclose(model.predict_interval(table).sd, 1, rtol=0.25)
        found.append(model.summary().noise)
    assert found.count("even") >= 6
