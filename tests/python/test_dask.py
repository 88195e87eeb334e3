"""Real worker processes on the loopback interface, against fits on one machine."""

import asyncio
import functools
import itertools
import json
import os
import signal
import time

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import suitei
import suitei.dask
from suitei import InputError, InvalidArgument, Regression, SuiteiWarning
from suitei.dask._partitions import balance

# Each iteration is a round of tasks, and a stronger prior needs fewer.
CRF = functools.partial(suitei.CRF, c2=10)
pytestmark = pytest.mark.filterwarnings("ignore:.*missing:suitei.SuiteiWarning")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("dask"),
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(3, timeout=60)
    return cluster


@pytest.fixture
def frame():
    """Sorted, so that each partition has its own levels and its own range of x."""
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 10, 600))
    site = np.array(["d", "b", "東", "a"])[np.arange(600) // 150]
    y = np.sin(x) + (site == "b") + random.normal(0, 0.3, 600)
    table = pd.DataFrame({"y": y, "x": x, "t": 1e9 + random.normal(size=600), "site": site})
    table.loc[[5, 400], "x"] = np.nan
    return table.assign(n=random.integers(0, 4, 600))


def cut(rows, ends):
    return [rows[begin:end] for begin, end in itertools.pairwise([0, *ends, len(rows)])]


def assert_same_regression(found, expected, rtol=1e-12):
    found, expected = found.summary(), expected.summary()
    assert found.terms == expected.terms
    assert (found.rows, found.dropped_rows) == (expected.rows, expected.dropped_rows)
    for name in ("coefficients", "standard_errors", "noise_sd", "log_evidence"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=rtol)


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_regression_on_arrays(client, estimate):
    random = np.random.default_rng(0)
    X = random.normal(1000, 1, (5000, 6))
    y, weights = X @ random.normal(size=(6, 2)) + random.normal(size=(5000, 2)), random.random(5000)
    blocks = da.from_array(X, chunks=((0, 1, *[100] * 20, 2999), 4))
    model = Regression(estimate=estimate)
    suitei.dask.fit_regression(client, model, blocks, da.from_array(y, chunks=(999, 1)), weights)
    assert_same_regression(model, Regression(estimate=estimate).fit(X, y, weights))
    found = client.gather(client.compute(suitei.dask.predict(model, blocks, return_std=True)))
    assert_allclose(found, model.predict(X, return_std=True))


@pytest.mark.parametrize(
    ("formula", "settings"),
    [
        ("word ~ x + arm", {}),
        ("count ~ x | g", {"family": "poisson", "estimate": "ml"}),
        ("count ~ x + (1 | g)", {"family": "poisson", "estimate": "ml"}),
    ],
)
def test_other_families_agree_across_partitions(client, formula, settings):
    random = np.random.default_rng(0)
    x, g = random.normal(size=240), np.arange(240) // 20
    frame = pd.DataFrame({"x": x, "g": g, "arm": np.where(g < 9, "a", "b")})
    frame["count"] = random.poisson(np.exp(x / 2 + random.normal(size=12)[g]))
    frame["word"] = np.where((frame["count"] > 4) & (g > 3), "many", "few")
    parts = dd.from_pandas(frame, 3)
    model = suitei.dask.fit_regression(client, Regression(formula, **settings), parts)
    found, whole = model.summary(), Regression(formula, **settings).fit(frame).summary()
    assert found.family == whole.family
    assert_allclose([found.lower, found.upper], [whole.lower, whole.upper], rtol=1e-5)


def test_knots_and_group_levels_agree_across_partitions(client):
    random = np.random.default_rng(0)
    x, arm = np.sort(random.exponential(1, 900)), np.repeat(["a", "b", "c"], 300)
    y = np.sin(25 * np.log1p(x)) + random.normal(0, 0.2, 900)
    frame = pd.DataFrame({"x": x, "arm": arm, "g": np.arange(900) % 10, "y": y})
    for formula in ("y ~ s(x)", "y ~ x + (0 + arm | g)"):
        model = suitei.dask.fit_regression(client, Regression(formula), dd.from_pandas(frame, 3))
        whole = Regression(formula).fit(frame)
        assert model.terms_ == whole.terms_
        assert_allclose(model.predict(frame), whole.predict(frame), atol=1e-6)
        assert all(curve.knots > 24 for curve in model.summary().curves)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ rbf(x, 6) + site * t"])
@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
def test_levels_and_bases_agree_across_partitions(client, frame, tmp_path, formula, kind):
    frame.loc[590:, "site"] = None
    parts = cut(frame, [0, 1, 150, 150, 290, 590])
    for index, part in enumerate(parts):
        if kind == "csv":
            part.to_csv(tmp_path / f"{index}.csv", index=False)
        elif kind == "parquet":
            part.to_parquet(tmp_path / f"{index}.parquet")
    data = {
        "frame": dd.from_map(lambda index: parts[index], range(len(parts)), meta=frame[:0]),
        "csv": tmp_path / "*.csv",
        "parquet": tmp_path,
    }[kind]
    model = suitei.dask.fit_regression(client, Regression(formula), data, sample_weight="n")
    # A file's decimals carry digits that a double has not, so files are compared with a file.
    frame.to_csv(tmp_path / "_all", index=False)
    whole = tmp_path / "_all" if kind == "csv" else frame
    # The search for several scales magnifies the rounding of the sums.
    assert_same_regression(model, Regression(formula).fit(whole, sample_weight="n"), rtol=1e-7)
    one_scale = [Regression(formula, prior_scale="integrate") for _ in range(2)]
    suitei.dask.fit_regression(client, one_scale[0], data, sample_weight="n")
    assert_same_regression(one_scale[0], one_scale[1].fit(whole, sample_weight="n"))
    assert_allclose(suitei.dask.predict(model, data).compute(), model.predict(whole))


def test_a_frame_of_many_partitions_keeps_its_index(client, frame):
    frame.index *= 2
    parts = dd.from_pandas(frame, npartitions=60)
    X, y = ["x", "site"], ["y", "n"]
    model = suitei.dask.fit_regression(
        client, Regression(), parts[X], parts[y].repartition(npartitions=7)
    )
    assert_same_regression(model, Regression().fit(frame[X], frame[y]))
    expected = pd.DataFrame(model.predict(frame), index=frame.index, columns=y)
    pd.testing.assert_frame_equal(suitei.dask.predict(model, parts).compute(), expected)
    found = suitei.dask.predict_interval(model, parts, 0.5).compute()
    assert_allclose(found.n_upper, model.predict_interval(frame, 0.5).upper[:, 1])
    assert list(found.index[found.flag == "missing"]) == [10, 800]


def test_bad_rows_are_located(client, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    (tmp_path / "b.csv").write_text("x,y\n1,2\n2,3,4\n")
    with pytest.raises(InputError, match=r"b\.csv:3"):
        suitei.dask.fit_regression(client, Regression("y ~ x"), tmp_path)
    (tmp_path / "b.csv").write_text("x,y\nlow,2\nhigh,3\n")
    with pytest.raises(InvalidArgument, match=r"b\.csv.*a\.csv.*categories"):
        suitei.dask.fit_regression(client, Regression("y ~ x"), tmp_path)
    with pytest.raises(FileNotFoundError, match="no file matches"):
        suitei.dask.fit_regression(client, Regression("y ~ x"), tmp_path / "*.tsv")
    X = da.from_array(np.array([[1], [2], [3], [np.inf]]), chunks=2)
    with pytest.raises(InputError, match="partition 1: row 1"):
        suitei.dask.fit_regression(client, Regression(), X, [1, 2, 3, 4])


@pytest.fixture
def corpus(entities):
    """The last sequence has a label of its own."""
    return [*zip(*entities, strict=True), (["Zzz", "!"], ["B-RARE", "O"])]


@pytest.fixture
def shards(corpus, tmp_path):
    (tmp_path / "shards").mkdir()
    for index, part in enumerate(cut(corpus, [0, 2, 30, 30, 45, 55, len(corpus) - 1])):
        lines = ("".join(map("{}\t{}\n".format, *example)) + "\n" for example in part)
        (tmp_path / "shards" / f"{index}.txt").write_text("".join(lines), encoding="utf-8")
    return tmp_path / "shards"


def fit_locally(examples, **params):
    return CRF(**params).fit(*zip(*examples, strict=True))


def assert_same_crf(found, expected):
    assert found.classes_ == expected.classes_
    assert sorted(str(f[:3]) for f in found.features_) == sorted(
        str(f[:3]) for f in expected.features_
    )
    assert found.objective_ == pytest.approx(expected.objective_, rel=1e-5)


@pytest.mark.parametrize("params", [{}, {"min_attribute_count": 3, "min_feature_count": 2}])
def test_crf_on_uneven_and_empty_files(client, corpus, shards, cli, params):
    crf = suitei.dask.fit_crf(client, CRF(**params), shards)
    assert_same_crf(crf, fit_locally(corpus, **params))
    tagged = suitei.dask.tag(crf, shards / "*.txt").compute(scheduler=client)
    assert tagged == crf.predict(tokens for tokens, _ in corpus)
    crf.save(shards.parent / "model.suitei")
    assert cli.json("crf", "eval", "model.suitei", shards / "2.txt")["tokens"] > 0


def test_crf_on_a_bag_of_many_partitions(client, make_features):
    X, y = make_features(0, sequences=90)
    y[3][0], y[50][0], y[88][-1] = None, ("B", "A"), "rare"
    X[20] = [{"word": "only ones"}] * len(y[20])
    examples = [(*pair, 1 + index % 3) for index, pair in enumerate(zip(X, y, strict=True))]
    bag = db.concat([db.from_sequence([]), db.from_sequence(examples, partition_size=1)])
    crf = suitei.dask.fit_crf(client, CRF("none"), bag, X_dev=X[:5], y_dev=y[:5])
    assert_same_crf(crf, fit_locally(examples, template="none"))
    assert crf.history_[-1].dev.tokens > 0
    assert suitei.dask.tag(crf, bag.pluck(0)).compute(scheduler=client) == crf.predict(X)


def test_l1_through_the_scheduler(client, corpus):
    with Client(client.scheduler.address, set_as_default=False) as remote:
        bag = remote.persist(db.from_sequence(corpus, npartitions=5))
        crf = suitei.dask.fit_crf(remote, CRF(c1=0.5), bag)
    assert crf.objective_ == pytest.approx(fit_locally(corpus, c1=0.5).objective_, rel=1e-5)


def kill_a_worker(client):
    """Kills a process of this module's cluster that holds a shard."""
    address = next(address for address, keys in client.has_what().items() if keys)
    os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)


@pytest.mark.parametrize("kind", ["files", "bag"])
def test_training_outlives_a_worker(client, corpus, shards, kind):
    data = shards if kind == "files" else db.from_sequence(corpus, npartitions=7)
    undisturbed = suitei.dask.fit_crf(client, CRF(), data)

    def callback(progress):
        if progress.iteration == 3:
            kill_a_worker(client)
        elif progress.iteration == 6:
            client.wait_for_workers(3, timeout=60)  # Its replacement takes the shard back.

    with pytest.warns(SuiteiWarning, match="lost the worker"):
        crf = suitei.dask.fit_crf(client, CRF(), data, callback=callback)
    assert crf.objective_ == undisturbed.objective_
    assert_same_crf(crf, fit_locally(corpus))


def keys_on_workers(client):
    return {key for keys in client.has_what().values() for key in keys}


def wait_for_release(client, others):
    deadline = time.monotonic() + 30
    while held := keys_on_workers(client) - others:
        assert time.monotonic() < deadline, f"the workers still hold {held}"
        time.sleep(0.05)


def test_an_interrupt_during_a_transfer_leaves_nothing(client, shards, monkeypatch):
    others, scatter, arrived = keys_on_workers(client), client.scatter, []

    async def slow_scatter(*arguments, **options):
        arrived.append(future := await scatter(*arguments, **options))
        await asyncio.sleep(1.5)
        return future

    def nthreads(original=client.nthreads):
        if arrived:
            raise KeyboardInterrupt
        return original()

    monkeypatch.setattr(client, "scatter", slow_scatter)
    monkeypatch.setattr(client, "nthreads", nthreads)
    with pytest.raises(KeyboardInterrupt):
        suitei.dask.fit_crf(client, CRF(), shards)
    wait_for_release(client, others)


def test_copies_are_passed_on_while_the_memory_manager_drops_them(client, corpus, monkeypatch):
    monkeypatch.setattr(suitei.dask._shards, "FAN_IN", 1)
    manager = client.cluster.scheduler.extensions["amm"]
    monkeypatch.setattr(manager, "interval", 0.005)
    client.amm.stop()
    client.amm.start()
    try:
        crf = suitei.dask.fit_crf(client, CRF(), db.from_sequence(corpus, npartitions=6))
    finally:
        client.amm.stop()
        monkeypatch.undo()
        client.amm.start()
    assert_same_crf(crf, fit_locally(corpus))


def test_a_checkpoint_resumes_on_a_cluster_or_one_machine(client, corpus, shards, tmp_path):
    whole, others = fit_locally(corpus), keys_on_workers(client)
    params = {"checkpoint": tmp_path / "checkpoint.suitei", "checkpoint_seconds": 0}

    def interrupt(progress):
        if progress.iteration == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        suitei.dask.fit_crf(client, CRF(**params), shards, callback=interrupt)
    wait_for_release(client, others)

    saved = params["checkpoint"].read_bytes()
    on_cluster = suitei.dask.fit_crf(client, CRF(**params), shards)
    params["checkpoint"].write_bytes(saved)
    for resumed in (on_cluster, fit_locally(corpus, **params)):
        assert resumed.history_[0].objective <= whole.history_[3].objective
        assert_same_crf(resumed, whole)


def test_bad_sequences_are_located(client, corpus, shards):
    (shards / "4.txt").write_text("a\tO\nb\tO\n\nc\td\tO\n")
    with pytest.raises(InputError, match=r"4\.txt:4"):
        suitei.dask.fit_crf(client, CRF(), shards)
    (shards / "4.txt").write_text("a\tb\tO\n" * 500)
    with pytest.raises(InputError, match=r"4\.txt.*columns"):
        suitei.dask.fit_crf(client, CRF(), [shards / "2.txt", shards / "4.txt"])
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        suitei.dask.fit_crf(client, CRF(), shards / "absent.txt")
    with pytest.raises(InputError, match="no sequence"):
        suitei.dask.fit_crf(client, CRF(), shards / "0.txt")
    bag = db.from_sequence([*corpus[:3], (["a", "b"], ["O"])], partition_size=2)
    with pytest.raises(InputError, match="partition 1: sequence 1"):
        suitei.dask.fit_crf(client, CRF(), bag)
    with pytest.raises(InvalidArgument, match="only lbfgs"):
        suitei.dask.fit_crf(client, CRF(algorithm="sgd"), bag)


def test_the_driver_gives_the_warnings_about_its_workers_files(client, tmp_path):
    good, bad = ({"text": "To Paris", "spans": [[3, end, "CITY"]]} for end in (8, 80))
    (path := tmp_path / "a.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(bad)}\n")
    with pytest.warns(suitei.SuiteiWarning, match=r"a\.jsonl:2"):
        crf = suitei.dask.fit_crf(client, CRF(), path, keep_going=True)
    assert crf.classes_ == ["O", "B-CITY"]
    with pytest.raises(InvalidArgument, match="without segment"):
        suitei.dask.fit_crf(client, CRF(segment=True), path)


def test_balance_is_optimal():
    random = np.random.default_rng(0)
    for _ in range(200):
        sizes, groups = random.integers(0, 6, random.integers(1, 8)).tolist(), random.integers(1, 5)
        runs = balance(sizes, groups)
        assert len(runs) <= groups
        assert [index for run in runs for index in run] == list(range(len(sizes)))
        every_cut = itertools.combinations_with_replacement(range(len(sizes) + 1), groups - 1)
        best = min(max(map(sum, cut(sizes, ends))) for ends in every_cut)
        assert max(sum(sizes[index] for index in run) for run in runs) == best


def test_a_crf_worker_loads_no_table_library(run_python):
    run_python(
        "import sys, suitei.dask;"
        "assert not {'scipy', 'pandas', 'pyarrow'} & set(sys.modules);"
        "assert 'predict' in dir(suitei.dask) and callable(suitei.dask.predict);"
        "assert not hasattr(suitei.dask, 'load')"
    )
