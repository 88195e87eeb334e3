"""Times the other likelihoods beside their peers, and counts how often their intervals hold.

Every program starts from a table in memory and ends with standard errors; NumPy finds those of
scikit-learn. The peers are not dependencies: --rscript needs lme4 and fixest, and --glum is a
Python that has glum and scikit-learn.
"""

import argparse
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import common
import numpy as np
import pandas as pd
from groups import Race, best_time

import suitei

# Each prints its best time and its log likelihood.
LOGISTIC_PEER = """
import timeit, numpy as np
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression
x, y = np.load("{path}").values()
def glum():
    model = GeneralizedLinearRegressor(family="binomial", alpha=0).fit(x, y)
    model.std_errors(x, y, robust=False, expected_information=True)
    return model.intercept_, model.coef_
def sklearn(solver):
    model = LogisticRegression(C=np.inf, solver=solver, tol=1e-5, max_iter=1000).fit(x, y)
    roots = np.sqrt(model.predict_proba(x).prod(axis=1))
    scaled = x * roots[:, None]
    edge = roots @ scaled
    np.linalg.inv(np.block([[roots @ roots, edge], [edge[:, None], scaled.T @ scaled]]))
    return model.intercept_, model.coef_[0]
found = []
print(min(timeit.repeat(lambda: found.append({call}), number=1, repeat={repeats})))
eta = found[0][0] + x @ found[0][1]
print(np.sum(y * eta - np.logaddexp(0, eta)))
"""
LOGISTIC_CALLS = {
    "glum": "glum()",
    "scikit-learn, lbfgs": "sklearn('lbfgs')",
    "scikit-learn, newton-cholesky": "sklearn('newton-cholesky')",
}


def expit(eta: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-eta))


def logistic_table(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Fifty columns, each with a correlation of 0.5 to the last."""
    random = np.random.default_rng(0)
    x = random.normal(size=(50, rows))
    for column in range(1, 50):
        x[column] = 0.5 * x[column - 1] + 0.75**0.5 * x[column]
    y = random.random(rows) < expit(random.normal(size=50) / 4 @ x - 1)
    return np.ascontiguousarray(x.T), y.astype(float)


def logistic(race: Race) -> None:
    arguments = race.arguments
    x, y = logistic_table(arguments.rows)
    model = suitei.Regression(family="binomial", estimate="ml", threads=arguments.threads)
    race.seconds = best_time(lambda: model.fit(x, y).summary(), arguments.repeats)
    path = race.path.with_suffix(".npz")
    np.savez(path, x, y)
    for name, call in LOGISTIC_CALLS.items():
        script = LOGISTIC_PEER.format(path=path, call=call, repeats=arguments.repeats)
        command = [arguments.glum, "-W", "ignore", "-c", script]
        race.peer(name, command, float(model.summary().log_likelihood), 1e-7)


def verbagg(race: Race) -> None:
    common.run(race.arguments.rscript, "-e", f"write.csv(lme4::VerbAgg, '{race.path}')")
    formula = "r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item)"
    found = race.ours(pd.read_csv(race.path), suitei.Regression(formula, estimate="ml"))
    command = race.r("lme4", f"glmer({formula}, d, binomial)", "s$logLik[1]", repeats=1)
    race.peer("lme4", command, float(found.log_likelihood), 2e-7)


def absorbed(race: Race) -> None:
    """Counts with an effect for every 100 rows, and another for every 1,000."""
    rows, random = race.arguments.rows, np.random.default_rng(0)
    factors = {"a": random.integers(rows // 100, size=rows)}
    factors["b"] = random.integers(rows // 1000, size=rows)
    effects = sum(random.normal(size=rows)[codes] for codes in factors.values()) / 2
    x = random.normal(size=(3, rows)) + effects / 2
    y = random.poisson(np.exp(x.sum(axis=0) / 5 + effects))
    table = pd.DataFrame({"y": y, **{f"x{j}": x[j] for j in range(3)}, **factors}).round(4)
    formula = "y ~ x0 + x1 + x2 | a + b"
    found = race.ours(
        table, suitei.Regression(formula, family="poisson", estimate="ml", cluster="a")
    )
    call = f"fepois({formula}, d, cluster = ~a, nthreads = {race.arguments.threads})"
    race.peer("fixest", race.r("fixest", call, "s$se[1]"), found.standard_errors[0], 1e-4)


def memory(race: Race) -> None:
    x, y = logistic_table(race.arguments.rows // 50)
    text = pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int)).round(3).to_csv(index=False)
    header, body = text.split("\n", 1)
    for copies in (25, 100):
        with race.path.open("w") as out:
            out.writelines([header, "\n", *[body] * copies])
        settings = ["--family", "binomial", "--threads", race.arguments.threads]
        run = common.suitei("regress", "fit", race.path, "y ~ .", *settings)
        print(f"  {copies * len(y):,} CSV rows: {run.seconds:.1f} s, {run.peak_mb:.0f} MB at peak")


Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def yes_or_no(random: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return random.binomial(1, expit(eta))


def counts(random: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return random.poisson(np.exp(eta))


def amounts(random: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return random.gamma(1.5, np.exp(eta) / 1.5)


def wide_counts(random: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return random.poisson(amounts(random, eta))


def heavy_tails(random: np.random.Generator, eta: np.ndarray) -> np.ndarray:
    return eta + random.standard_t(2.5, len(eta))


# The family, the law of the rows, their number, the intercept and the number of groups.
SIMULATIONS: dict[str, tuple[str, Draw, int, float, int]] = {
    "binomial": ("binomial", yes_or_no, 100, 0, 0),
    "binomial, 15 events": ("binomial", yes_or_no, 300, -3.45, 0),
    "binomial, 8 groups": ("binomial", yes_or_no, 240, 0, 8),
    "binomial, 60 groups of 4": ("binomial", yes_or_no, 240, 0, 60),
    "poisson": ("poisson", counts, 50, 0, 0),
    "poisson, 8 groups": ("poisson", counts, 120, 0.5, 8),
    "poisson, overdispersed": ("poisson", wide_counts, 100, 1, 0),
    "negative-binomial": ("negative-binomial", wide_counts, 40, 1, 0),
    "negative-binomial, 8 groups": ("negative-binomial", wide_counts, 120, 1, 8),
    "gamma": ("gamma", amounts, 30, 0, 0),
    "gamma, 8 groups": ("gamma", amounts, 80, 0, 8),
    "student": ("student", heavy_tails, 30, 0, 0),
    "student, 8 groups": ("student", heavy_tails, 120, 0, 8),
}


def coverage(race: Race) -> None:
    """The share of the default's 95% intervals that hold the truth.

    With groups, whose effects have a standard deviation of 0.8, the treatment is given to whole
    groups.
    """
    warnings.simplefilter("ignore")
    lines = []
    for name, (family, draw, rows, intercept, groups) in SIMULATIONS.items():
        random, row = np.random.default_rng(0), np.arange(rows)
        truth, held = np.array([intercept, 0.5, 0.7]), []
        model = suitei.Regression(f"y ~ x + treated{' + (1 | g)' * bool(groups)}", family=family)
        for _ in range(race.arguments.simulations):
            table = {"x": random.normal(size=rows), "treated": row % 2, "g": row % max(groups, 1)}
            effects = random.normal(scale=0.8, size=groups)[table["g"]] if groups else 0
            eta = truth[0] + truth[1] * table["x"] + truth[2] * table["treated"] + effects
            found = model.fit(pd.DataFrame({**table, "y": draw(random, eta)})).summary()
            held.append((found.lower <= truth) & (truth <= found.upper))
        lines.append([name, rows, *(f"{share:.1%}" for share in np.mean(held, axis=0))])
    common.print_table(["Case", "Rows", "Intercept", "Slope", "Treatment"], lines)


CASES = {case.__name__: case for case in (logistic, verbagg, absorbed, memory, coverage)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--glum", default=sys.executable)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--simulations", type=int, default=400)
    parser.add_argument("--threads", type=int, default=min(2, os.cpu_count() or 1))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for case in arguments.cases:
            print(case, flush=True)
            CASES[case](Race(arguments, Path(folder)))


if __name__ == "__main__":
    main()
