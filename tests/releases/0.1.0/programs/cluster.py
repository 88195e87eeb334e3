"""suitei.dask, on workers that are threads of this process."""

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import pandas as pd
from distributed import Client
from show import near, same

import suitei
from suitei.dask import fit_crf, fit_regression, predict, predict_interval, tag

X, y = suitei.read_columns("data/entities.txt")
shops = pd.read_csv("data/shops.csv").dropna()


def new_crf():
    return suitei.CRF("data/small.template", threads=1)


with Client(n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None) as client:
    seen = []
    bag = db.from_sequence(list(zip(X, y, range(1, 7), strict=True)), npartitions=2)
    crf = fit_crf(client, new_crf(), bag, X_dev=X[:1], y_dev=y[:1], callback=seen.append)
    near("a bag", [crf.objective_, seen[-1].dev.tokens])
    conllu = {"format": "conllu", "label_field": "xpos", "encoding": "utf-8"}
    near("files", fit_crf(client=client, crf=new_crf(), data="data/*.conllu", **conllu).objective_)

    saved = suitei.CRF.load("models/crf/window.suitei")
    same("tag a bag", tag(saved, db.from_sequence(X[:1])).compute())
    partial = {"unknown_label": "?", "label_separator": "|", "allowed_column": 1}
    same("tag files", tag(crf=saved, data=["data/partial.txt"], **partial).compute()[:1])

    model = suitei.Regression("sales ~ price + shop", prior_scale="integrate")
    files = ["data/shops.csv", "data/more.csv"]
    fit_regression(client, model, files, sample_weight="days", precision_weight="reliability")
    same("regression on files", model.coef_)
    frame = dd.from_pandas(shops[:3], npartitions=2)
    same(
        "predict a frame", predict(model, frame, precision_weight="reliability").compute().tolist()
    )
    same("interval", predict_interval(model, frame, level=0.5).compute().to_dict("list"))

    rows, sales = (da.from_array(shops[key].to_numpy(float), 30) for key in (["price"], "sales"))
    model = fit_regression(client, regression=suitei.Regression(estimate="ml"), X=rows, y=sales)
    same("predict an array", [part.compute() for part in predict(model, rows[:2], return_std=True)])
