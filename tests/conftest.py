import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, which the programs under test inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Program:
    """Runs the built command line in a scratch directory."""

    path = Path(os.environ.get("SUITEI_PROGRAM", ROOT / "build/release/suitei")).resolve()

    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, status=0, **options):
        options.setdefault("encoding", "utf-8")
        result = subprocess.run(
            [self.path, *map(str, arguments)],
            cwd=self.directory,
            capture_output=True,
            check=False,
            **options,
        )
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)


@pytest.fixture
def cli(tmp_path):
    return Program(tmp_path)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    path = Path(os.environ.get("SUITEI_SHARED", ROOT.parent / "shared")) / "data"
    if not path.exists():
        pytest.skip("the shared data is absent")
    return path
