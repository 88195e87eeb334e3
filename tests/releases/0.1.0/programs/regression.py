"""suitei.regression. Figures come from named priors: the default may change."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from show import members, raises, same, shape, warns
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suitei
from suitei import Regression
from suitei.regression import CsvFile, compare, plot

SUMMARY = """formula estimate level terms dropped_terms responses rows dropped_rows observations
rank residual_df coefficients standard_errors lower upper t_values p_values noise_sd residual_sd
r_squared r_squared_centred r_squared_uncentred adjusted_r_squared f_statistic f_p_value
log_likelihood log_evidence noise_shape noise_rate prior_scale pruned_terms warnings"""
FITTED = "terms_ coef_ intercept_ covariance_ n_features_in_"
INTERVAL = "mean sd lower upper mean_sd mean_lower mean_upper flag"

everything = pd.read_csv("data/shops.csv")
shops, new = everything.dropna(), pd.read_csv("data/new.csv")
X, y = shops[["temperature", "price"]].to_numpy(), shops.sales.to_numpy()
formula = "sales ~ temperature + shop"

for estimate in ("ml", "map", "bayes"):
    model = Regression(formula, estimate=estimate, prior_scale="integrate").fit(everything)
    same(f"{estimate} summary", members(model.summary(level=0.9), SUMMARY))
    same(f"{estimate} interval", members(model.predict_interval(new, level=0.9), INTERVAL))
same("fitted", members(model, f"{FITTED} feature_names_in_"))
same("summary as a dict", model.summary().to_dict())
same("interval as a dict", model.predict_interval(new[1:2]).to_dict())
same("predict", [model.predict(new), model.predict(X=new, return_std=True)])
same("score", [model.score(shops), model.score(shops, shops.sales, sample_weight=shops.days)])
draws = model.draw(count=3, seed=1)
same("draws", [draws._fields, draws.coefficients.shape, draws.noise_sd.shape, len(model.draw()[1])])

for name, settings in {
    "evidence": {"prior_scale": "evidence", "threads": 1, "verbose": False},
    "ard": {"prior_scale": "ard", "fit_intercept": False},
    "ridge": {"estimate": "map", "ridge": 50},
    "number": {"weight_precision": 0.01, "noise_sd": 30},
    "vector": {"weight_precision": [0, 1, 1], "noise_sd": 30},
    "matrix": {"weight_precision": np.eye(3), "prior": {"scaled_by_noise": True}},
}.items():
    same(name, members(Regression(**settings).fit(X, y), "terms_ coef_ intercept_"))
Path("prior.json").write_text('{"ridge": 50}')
same("a prior's file", Regression(prior="prior.json").fit(X=X.astype(np.float32), y=y).terms_)
shape("the default", members(Regression().fit(X, y), FITTED))

several = Regression(ridge=1).fit(X, np.c_[y, shops.days])
same("several responses", members(several, FITTED))
same("their summary", members(several.summary(), "responses coefficients noise_sd"))
same("their predictions", several.predict(X[:1], True))

columns = {name: shops[name].tolist() for name in ("sales", "temperature", "shop")}
for name, data in {
    "dict": columns,
    "polars": pl.DataFrame(columns),
    "arrow": pa.table(columns),
    "path": Path("data/shops.csv"),
}.items():
    same(name, Regression(formula, estimate="ml").fit(data).coef_)
same("no left side", Regression("~ poly(x, 2)", estimate="ml").fit(X[:, 0], y).coef_)
Path("table.txt").write_text("気温;売上\n1,5;2\n2,5;-999\n3;4,25\n5;7\n", "cp932")
file = CsvFile(path="table.txt", encoding="cp932", separator=";", decimal=",", missing=["-999"])
same("CsvFile", Regression("売上 ~ 気温", estimate="ml").fit(file).coef_)

weighted = Regression("sales ~ price", estimate="ml")
weighted.fit(shops, sample_weight="days", precision_weight="reliability")
same("weights by name", [weighted.coef_, weighted.predict(new[:1], True)])
weighted = Regression(estimate="ml").fit(X, y, shops.days, precision_weight=shops.reliability)
weighted.partial_fit(X[:2], y[:2], sample_weight=[1, 2], precision_weight=[3, 4])
same("weights", weighted.predict(X[:1], return_std=True, precision_weight=[2]))
same("their interval", weighted.predict_interval(X[:1], 0.5, precision_weight=[2]).upper)

model.save(path="model.suitei")
loaded = Regression.load(path="model.suitei")
same("loaded", members(loaded, "formula estimate coef_"))
same("merged", loaded.merge(other=Regression.from_bytes(data=model.to_bytes())).coef_)
loaded.predict_csv(source="data/rows.csv", destination="out.csv", level=0.5)
same("predict_csv", pd.read_csv("out.csv").upper.tolist())

ranked = compare(
    ["sales ~ poly(temperature, 1:2)", "sales ~ shop"],
    shops,
    sample_weight="days",
    precision_weight="reliability",
    prior_scale="integrate",
)
same("compare", [ranked.rows, ranked.dropped_rows, ranked.best.coef_, ranked.to_dict()])
for candidate in ranked.candidates:
    same("a candidate", members(candidate, "formula log_evidence probability loo_rmse"))
same("its fields", [candidate._fields, candidate.model.terms_])
shape("compare arrays", compare(formulas="~ poly(x, 1:2)", X=X[:, 0], y=y).to_dict())

curve = Regression("~ poly(x, 2)").fit(X[:, 0], y)
options = {"level": 0.9, "truth": "200 + x", "max_points": 10}
for picture in (curve.plot(X[:, 0], y, **options), plot([curve, curve], X[:, 0], y, **options)):
    picture.save("plot.svg")
    assert "</svg>" in picture._repr_svg_() and Path("plot.svg").read_text() == picture
for report in (model.summary(), ranked):
    assert "sales" in str(report) and "<table" in report._repr_html_()

pipeline = make_pipeline(StandardScaler(), Regression(estimate="map"))
search = GridSearchCV(pipeline, {"regression__ridge": [0.1, 1000]}, cv=2).fit(X, y)
same("search", search.cv_results_["mean_test_score"])
same("set_params", Regression().set_params(ridge=2).get_params(deep=False)["ridge"])

raises(suitei.NotFittedError, lambda: Regression().predict(X))
raises(suitei.InvalidArgument, lambda: Regression(estimate="guess").fit(X, y))
raises(suitei.InputError, lambda: Regression("sales ~ absent").fit(shops))
raises(OSError, lambda: Regression.load("absent.suitei"))
warns(suitei.SuiteiWarning, lambda: Regression(formula).fit(everything))
