"""Threads, forked children and Ctrl-C."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from suitei import CRF
from suitei.compat import sklearn_crfsuite

pytestmark = pytest.mark.filterwarnings("ignore::suitei.SuiteiWarning")


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("eager_switching")
def test_eight_threads_share_one_model(make_features):
    X, y = make_features(0, sequences=150)
    native, compatible = CRF("none").fit(X, y), sklearn_crfsuite.CRF().fit(X, y)
    shared_prediction = native.analyze(X[0] * 20)

    def ask(x):
        tagger = compatible.tagger_
        return (
            native.predict([x]),
            native.predict_marginals([x]),
            native.analyze(x).nbest(3),
            shared_prediction.nbest(len(x)),
            compatible.predict_marginals_single(x),
            labels := tagger.tag(x),
            tagger.probability(labels),
            tagger.marginal("A", len(x) - 1),
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, X * 4)) == list(map(ask, X)) * 4


def test_a_process_pool_takes_a_tagger(make_features):
    X, y = make_features(1)
    tagger = sklearn_crfsuite.CRF().fit(X, y).tagger_
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(tagger.tag, X) == list(map(tagger.tag, X))


def test_a_forked_child_trains_and_predicts_on_threads(run_python, examples):
    code = f"""
        import os, suitei
        X, y = suitei.read_columns({str(examples / "entities.train.txt")!r})
        crf = suitei.CRF(threads=2).fit(X * 5, y * 5)
        expected = crf.predict(X * 5)
        if os.fork() == 0:
            same = crf.predict(X * 5) == expected == crf.fit(X * 5, y * 5).predict(X * 5)
            os._exit(0 if same else 1)
        print(os.wait()[1])
    """
    assert run_python(code) == "0\n"


def test_a_child_forked_while_other_threads_predict_can_predict(run_python):
    code = """
        import os, signal, sys, threading
        sys.modules["sklearn"] = None
        import suitei
        crf = suitei.CRF(threads=1).fit([["a", "b"]], [["A", "B"]])
        def predict():
            while True:
                crf.analyze(["a"])
        for _ in range(3):
            threading.Thread(target=predict, daemon=True).start()
        for _ in range(200):
            if os.fork() == 0:
                signal.alarm(20)
                os._exit(crf.predict([["a", "b"]]) != [["A", "B"]])
            if status := os.wait()[1]:
                break
        print(status, flush=True)
        os._exit(0)
    """
    assert run_python(code) == "0\n"


@pytest.mark.parametrize(
    "fit",
    [
        "suitei.CRF(algorithm='perceptron', max_iterations=10**9).fit",
        "sklearn_crfsuite.CRF('ap', max_iterations=10**9).fit",
    ],
)
def test_ctrl_c_ends_an_endless_fit(run_python, fit):
    code = f"""
        import os, signal, sys, threading
        sys.modules["sklearn"] = None
        import suitei
        from suitei.compat import sklearn_crfsuite
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {fit}([[{{"a": 1}}] * 50] * 100, [list("AABAB") * 10] * 100)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_python(code) == "interrupted\n"


@pytest.mark.parametrize(
    "call",
    [
        "tagger('a ' * 4_500_000)",
        "list(tagger.pipe(['a ' * 4_500_000] * 2))",
        "suitei.Tagger.train([record], segment=True, lexicon='words')",
    ],
)
def test_ctrl_c_is_heard_inside_work_that_reports_no_progress(run_python, call):
    # Were the core deaf, the handler could run only once from the same place, when it returned.
    code = f"""
        import collections, pathlib, signal, suitei
        record = {{"tokens": ["a", "b"], "ner_tags": ["A", "B"]}}
        tagger = suitei.Tagger.train([record])
        pathlib.Path("words").write_text("\\n".join(map(str, range(0, 10**14, 49_999_991))))
        heard = collections.Counter()
        def interrupt(number, frame):
            heard[frame.f_code.co_name, frame.f_lasti] += 1
            if max(heard.values()) == 3:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        try:
            {call}
        except KeyboardInterrupt:
            print(heard.most_common(1)[0][0][0])
    """
    assert run_python(code) in ("_tag\n", "train\n")


def test_other_threads_run_during_a_fit(run_python):
    # With so long an interval, the ticker runs only while the GIL is given up.
    code = """
        import sys, threading, time, suitei
        sys.setswitchinterval(1000)
        ticks = []
        def tick():
            while True:
                ticks.append(1)
                time.sleep(0.001)
        threading.Thread(target=tick, daemon=True).start()
        seen = []
        def note(step):
            seen.append(len(ticks))
            return seen[-1] == seen[0]
        crf = suitei.CRF(algorithm="perceptron", max_iterations=20_000)
        crf.fit([[{"a": 1}] * 50] * 100, [list("AABAB") * 10] * 100, callback=note)
        print(crf.stop_reason_)
    """
    assert run_python(code) == "cancelled\n"
