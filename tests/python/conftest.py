import os
import random
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import suitei


@pytest.fixture(scope="session")
def entities(examples):
    return suitei.read_columns(examples / "entities.train.txt")


@pytest.fixture(scope="session")
def entities_test(examples):
    return suitei.read_columns(examples / "entities.test.txt")


@pytest.fixture(scope="session")
def entity_crf(entities):
    return suitei.CRF(c2=0.1).fit(*entities)


@pytest.fixture(scope="session")
def make_features():
    """Noisy sequences whose items take every form that python-crfsuite accepts."""

    def make(seed, sequences=40, labels=("A", "B", "名", "D E")):
        rng = random.Random(seed)

        def item(k):
            word = f"w{k if rng.random() < 0.6 else rng.randrange(9)}"
            if rng.random() < 0.15:
                return [word, "listed", word]
            return {
                "word": word,
                "size": rng.gauss(k - 0.5, 1),
                "flag": rng.random() < 0.3,
                b"raw": rng.choice([b"x", "東京", ""]),
                "nested": {"count": rng.randrange(3), "tags": [word, "t"], "set": {f"s{k % 2}"}},
            }

        paths = [rng.choices(range(len(labels)), k=rng.randint(1, 7)) for _ in range(sequences)]
        return [[item(k) for k in path] for path in paths], [[labels[k] for k in p] for p in paths]

    return make


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new interpreter, and returns what it printed."""

    def run(code):
        paths = [str(Path(suitei.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
        result = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
