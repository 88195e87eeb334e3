"""Damaged models, full disks, closed pipes and signals: no crash, no loss and no false success."""

import fcntl
import os
import random
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import suitei

FOREIGN = sorted((Path(__file__).parents[1] / "models/foreign").iterdir())
TABLE = "x,y\n0,1.5\n1,2.5\n2,4.5\n3,7.5\n4,8\n"
WORDS = "a\tX\nb\tY\n"
OLD_MODEL = b"the earlier model"

# By kind: what fits a model from standard input, that input, and what uses the model.
JOBS = {
    "regression": (["regress", "fit", "-", "y ~ x"], TABLE, ["regress", "predict"]),
    "crf": (["crf", "train", "-", "--template", "word.template"], WORDS, ["crf", "tag"]),
}

RESULT_COMMANDS = [
    ["regress", "fit", "table.csv", "y ~ x"],
    ["regress", "predict", "regression.suitei", "table.csv"],
    ["regress", "compare", "table.csv", "y ~ poly(x, 1:2)"],
    ["crf", "train", "words.txt", "-o", "new.suitei"],
    ["crf", "tag", "crf.suitei", "words.txt"],
    ["crf", "eval", "crf.suitei", "words.txt"],
    ["inspect", "crf.suitei"],
    ["inspect", "regression.suitei"],
    ["--help"],
    ["--version"],
]

FILE_COMMANDS = [
    ["regress", "fit", "table.csv", "y ~ x", "-o"],
    ["regress", "fit", "table.csv", "y ~ x", "--plot"],
    ["crf", "train", "words.txt", "-o"],
    ["crf", "eval", "crf.suitei", "words.txt", "--report"],
    ["convert", "--to", "suitei", "crf.suitei"],
    ["convert", "--to", "crfsuite", "crf.suitei"],
]


@pytest.fixture(autouse=True)
def inputs(cli):
    (cli.directory / "table.csv").write_text(TABLE)
    (cli.directory / "words.txt").write_text(WORDS)
    (cli.directory / "word.template").write_text("U%x[0,0]\nB\n")
    for kind, (fit, data, _) in JOBS.items():
        cli(*fit, "-o", f"{kind}.suitei", input=data)


@pytest.fixture
def old_model(cli):
    path = cli.directory / "models/old.suitei"
    path.parent.mkdir()
    path.write_bytes(OLD_MODEL)
    return path


def start(cli, *arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [cli.path, *arguments]
    return subprocess.Popen(command, cwd=cli.directory, encoding="utf-8", **pipes | streams)


def use_each(cli, kind, models, *options):
    """The result of predicting with each of the byte strings as the model."""
    data = {"regression": "table.csv", "crf": "words.txt"}[kind]

    def use(model):
        command = [cli.path, *JOBS[kind][2], "-", data, *options]
        return subprocess.run(
            command, cwd=cli.directory, input=model, capture_output=True, timeout=60, check=False
        )

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(use, models))


def cuts(model, step=1):
    return [model[:length] for length in range(0, len(model), step)]


def changes(model, step=1):
    flips = random.Random(1)
    return [
        model[:at] + bytes([model[at] ^ flips.randrange(1, 256)]) + model[at + 1 :]
        for at in range(0, len(model), step)
    ]


def is_refusal(result):
    return result.returncode == 1 and result.stderr.startswith(b"error: ") and not result.stdout


@pytest.mark.parametrize("damage", [cuts, changes])
@pytest.mark.parametrize("kind", JOBS)
def test_a_model_damaged_at_any_byte_is_refused(cli, kind, damage):
    model = (cli.directory / f"{kind}.suitei").read_bytes()
    for data in damage(model):
        with pytest.raises(suitei.InputError):
            {"crf": suitei.CRF, "regression": suitei.Regression}[kind].from_bytes(data)
    whole, *damaged = use_each(cli, kind, [model, *damage(model, step=61)])
    assert whole.returncode == 0, whole.stderr
    assert [at for at, result in enumerate(damaged) if not is_refusal(result)] == []


@pytest.mark.parametrize("path", FOREIGN, ids=lambda path: path.name)
def test_a_damaged_foreign_model_never_crashes(cli, path):
    model = path.read_bytes()
    step = len(model) // 40 | 1
    options = ["--format", "crfsuite"] if path.stem == "crfsuite" else []
    assert use_each(cli, "crf", [model], *options)[0].returncode == 0
    assert all(map(is_refusal, use_each(cli, "crf", cuts(model, step), *options)))
    # These formats have no checksum, so a changed weight is just another model.
    for result in use_each(cli, "crf", changes(model, step), *options):
        assert result.returncode == 0 or is_refusal(result), result.stderr


@pytest.mark.parametrize("command", RESULT_COMMANDS, ids=" ".join)
def test_results_lost_to_a_full_disk_are_a_failure(cli, command):
    with Path("/dev/full").open("wb") as full, start(cli, *command, stdout=full) as process:
        assert "No space left on device" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("command", RESULT_COMMANDS, ids=" ".join)
def test_a_closed_pipe_ends_a_command_quietly_and_without_success(cli, command):
    reader, writer = os.pipe()
    os.close(reader)
    with start(cli, *command, stdout=writer) as process:
        os.close(writer)
        assert "error" not in process.communicate()[1]
    assert process.returncode == -signal.SIGPIPE


@pytest.mark.parametrize("command", FILE_COMMANDS, ids=" ".join)
def test_saving_to_a_full_disk_is_a_failure(cli, command):
    assert "No space left on device" in cli(*command, "/dev/full", status=1).stderr


@pytest.mark.parametrize("command", FILE_COMMANDS, ids=" ".join)
def test_running_out_of_room_leaves_the_old_file_and_nothing_else(cli, command, old_model):
    def cap_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "too large" in cli(*command, old_model, status=1, preexec_fn=cap_file_size).stderr
    assert old_model.read_bytes() == OLD_MODEL
    assert list(old_model.parent.iterdir()) == [old_model]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_signal_during_training_leaves_the_old_model(cli, old_model, stop):
    # No weights fit both sequences, so the perceptron never stops.
    (cli.directory / "noise.txt").write_text("a X\n\na Y\n")
    endless = ["--algorithm", "perceptron", "--max-iterations", "1000000000", "--dev", "noise.txt"]
    with start(cli, "crf", "train", "noise.txt", "-o", old_model, *endless) as process:
        assert any(line.startswith("iteration 2") for line in process.stderr)
        process.send_signal(stop)
        assert process.communicate()[0] == ""
    assert process.returncode == -stop
    assert old_model.read_bytes() == OLD_MODEL
    assert list(old_model.parent.iterdir()) == [old_model]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
@pytest.mark.parametrize("kind", JOBS)
def test_a_signal_during_saving_leaves_the_old_model(cli, old_model, kind, stop):
    fit, data, _ = JOBS[kind]
    with start(cli, *fit, "-o", old_model) as process:
        # The kernel signals the program at its first write to a file in this directory.
        directory = os.open(old_model.parent, os.O_RDONLY)
        fcntl.fcntl(directory, fcntl.F_SETOWN, process.pid)
        fcntl.fcntl(directory, fcntl.F_SETSIG, stop)
        fcntl.fcntl(directory, fcntl.F_NOTIFY, fcntl.DN_MODIFY)
        process.communicate(data)
        os.close(directory)
    assert process.returncode == -stop
    assert old_model.read_bytes() == OLD_MODEL
    assert list(old_model.parent.iterdir()) == [old_model]
