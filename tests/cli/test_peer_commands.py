"""The command lines of CRFsuite, CRF++ and Wapiti, against those programs' recorded output."""

import gzip
import re
import struct
import subprocess

import pytest

TEMPLATE = "U00:%x[0,0]\nU01:%x[-1,0]/%x[1,0]\nB\nB01:%x[-2,0]\n"
PATTERNS = "u:%x[0,0] # the word\n*:%x[-1,0]\n*\nb\n"
NUMBER = re.compile(r"-?\d+\.\d{5,}")


def assert_same_output(actual, expected, tolerance=1e-5):
    assert NUMBER.sub("N", actual) == NUMBER.sub("N", expected)
    numbers = [list(map(float, NUMBER.findall(text))) for text in (actual, expected)]
    assert numbers[0] == pytest.approx(numbers[1], abs=tolerance)


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode()


@pytest.fixture
def words(cli, examples):
    (cli.directory / "template").write_text(TEMPLATE)
    (cli.directory / "patterns").write_text(PATTERNS)
    return examples / "entities.train.txt", examples / "entities.test.txt"


def test_crf_test_prints_what_crfpp_did(cli, shared_data):
    folder = shared_data / "expected"
    model, data = folder / "small.crfpp.txt.gz", folder / "small.test.gz"
    expected = unzipped(folder / "small.crfpp.out.gz")
    assert_same_output(cli("crf_test", "-v1", "-n3", "-m", model, data).stdout, expected)
    cli("crf_learn", "-C", model, "binary")
    assert_same_output(cli("crf_test", data, "-v", 1, "--nbest=3", "-mbinary").stdout, expected)


@pytest.mark.parametrize("name", ["grobid-date.crf", "parscit-genericSect.model"])
def test_crf_test_on_published_models(cli, shared_data, name):
    stem = name.partition(".")[0]
    model, data = shared_data / "models-crfpp" / name, shared_data / f"model-inputs/{stem}.txt.gz"
    last_columns = re.sub(r"(?m)^.*\t", "", cli("crf_test", "-v1", "-m", model, data).stdout)
    assert_same_output(last_columns, unzipped(shared_data / f"expected/{stem}.crfpp.out.gz"))


def test_crf_learn_reaches_crfpps_model(cli, shared_data):
    folder = shared_data / "expected"
    files = (folder / "small.template", folder / "small.train.gz", "model")
    log = cli("crf_learn", "-t", "-c", 1, "-e", "1e-9", *files).stdout
    assert float(re.findall(r"obj=(\S+)", log)[-1]) == pytest.approx(980.50576, abs=2e-4)
    head = (cli.directory / "model.txt").read_text().split("\n\n")[:3]
    assert head == unzipped(folder / "small.crfpp.txt.gz").split("\n\n")[:3]
    output = cli("crf_test", "-v1", "-n3", "-m", "model", folder / "small.test.gz").stdout
    assert_same_output(output, unzipped(folder / "small.crfpp.out.gz"), tolerance=2e-3)


def test_wapiti_label_prints_what_wapiti_did(cli, shared_data):
    folder = shared_data / "expected"
    model, data = folder / "small.wapiti.gz", folder / "small.test.gz"
    output = cli("wapiti", "label", "-p", "-s", "-m", model, data).stdout
    assert_same_output(output, unzipped(folder / "small.wapiti.out.gz"))
    model, data = "models-wapiti/grobid-date.wapiti.gz", "model-inputs/grobid-date.txt.gz"
    output = cli("wapiti", "l", "-l", "-m", shared_data / model, shared_data / data).stdout
    assert output == unzipped(folder / "grobid-date.wapiti.out.gz")


def test_wapiti_train_reaches_wapitis_objective(cli, shared_data):
    folder = shared_data / "expected"
    options = ["-p", folder / "small.pattern", "-1", 0.25, "--rho2", 1]
    log = cli("wapiti", "train", *options, folder / "small.train.gz", "model").stderr
    assert float(re.findall(r"obj=(\S+)", log)[-1]) == pytest.approx(1027.59, abs=0.05)
    ours = (cli.directory / "model").read_bytes().splitlines()[1:10]
    assert ours == gzip.decompress((folder / "small.wapiti.gz").read_bytes()).splitlines()[1:10]


def marginals(cli, model, data):
    output = cli("crf_test", "-v2", "-m", model, data).stdout
    rows = [line.split("\t") for line in output.splitlines() if "\t" in line]
    return [float(cell.rpartition("/")[2]) for row in rows for cell in sorted(row[3:])]


@pytest.mark.parametrize("rules", ["template", "patterns"])
@pytest.mark.parametrize("target", ["crfpp", "crfpp-text", "wapiti"])
def test_an_exported_model_gives_the_same_probabilities(cli, words, rules, target):
    cli("crf", "train", words[0], "--template", rules, "-o", "ours")
    cli("convert", "ours", "theirs", "--to", target)
    expected = marginals(cli, "ours", words[1])
    assert marginals(cli, "theirs", words[1]) == pytest.approx(expected, abs=1e-5)


def test_a_binary_models_trie_can_be_walked_as_crfpp_walks_it(cli, words):
    cli("crf_learn", "-t", "template", words[0], "model")
    data = (cli.directory / "model").read_bytes()
    weights, _, trie_bytes = struct.unpack_from("<3I", data, 16)
    units = list(struct.iter_unpack("<iI", data[-4 * weights - trie_bytes : -4 * weights]))
    entries = (cli.directory / "model.txt").read_bytes().split(b"\n\n")[3].splitlines()
    for first, _, name in (entry.partition(b" ") for entry in entries):
        base = units[0][0]
        for byte in name:
            assert units[base + byte + 1][1] == base
            base = units[base + byte + 1][0]
        assert units[base] == (-int(first) - 1, base)
    assert len(entries) > 100
    assert len(units) >= max(base for base, _ in units) + 257


def test_wapiti_checks_forces_scores_and_dumps(cli, words):
    cli("wapiti", "train", "-p", "patterns", "-1", 0.1, words[0], "model")
    assert "Token error   :  0.00%" in cli("wapiti", "label", "-c", "-m", "model", words[0]).stderr
    forced = cli("wapiti", "label", "--force", "-l", "-m", "model", input="the B-LOC\n. ?\n")
    assert forced.stdout.startswith("B-LOC\n")
    scored = cli("wapiti", "label", "-s", "-n", 2, "-m", "model", input="Ada\nleft\n").stdout
    for block in scored.strip().split("\n\n"):
        total, *parts = map(float, NUMBER.findall(block))
        assert total == pytest.approx(sum(parts), abs=1e-5)
    rows = [line.split("\t") for line in cli("wapiti", "dump", "model").stdout.splitlines() if line]
    assert len(rows) == int((cli.directory / "model").read_text().split("\n")[0].split("#")[-1])
    assert {row[1] == "#" for row in rows if row[0] == "*"} == {False, True}


def test_crfsuite_commands_agree_with_python_crfsuite(cli, words):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    blocks = words[0].read_text("utf-8").strip().split("\n\n")
    sentences = [[line.split() for line in block.splitlines()] for block in blocks]
    X = [[[f"w={word}".replace(":", "")] for word, _ in rows] for rows in sentences]
    y = [[label for _, label in rows] for rows in sentences]
    trainer = pycrfsuite.Trainer(params={"c2": 0.3, "delta": 1e-9}, verbose=False)
    with (cli.directory / "data").open("w", encoding="utf-8") as file:
        for items, labels in zip(X, y, strict=True):
            trainer.append(items, labels)
            print(*map("{}\t{[0]}".format, labels, items), "", sep="\n", file=file)
    trainer.train("")
    log = cli("crfsuite", "learn", "-p", "c2=0.3", "--set=delta=1e-9", "-mmodel", "data").stdout
    loss = float(re.findall(r"Loss: (\S+)", log)[-1])
    assert loss == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-6)

    peer = pycrfsuite.Tagger()
    peer.open(str(cli.directory / "model"))
    peer.dump(str(cli.directory / "dump"))
    assert cli("crfsuite", "dump", "model").stdout == (cli.directory / "dump").read_text("utf-8")
    labels = peer.tag(X[0])
    expected = [f"@probability\t{peer.probability(labels):f}"]
    expected += [f"{y[0][t]}\t{tag}:{peer.marginal(tag, t):f}" for t, tag in enumerate(labels)]
    first = cli("crfsuite", "tag", "-rpi", "-m", "model", "data").stdout.split("\n\n")[0]
    assert_same_output(first.partition("\n")[2], "\n".join(expected))
    right = sum(peer.tag(items) == labels for items, labels in zip(X, y, strict=True))
    scores = cli("crfsuite", "tag", "-qt", "-m", "model", "data").stdout
    assert f"Instance accuracy: {right} / {len(X)}" in scores
    folds = cli("crfsuite", "learn", "-a", "ap", "-g3", "-x", "data").stdout
    assert "===== Cross validation (3/3) =====\nHoldout group: 3" in folds


def test_a_link_takes_the_name_of_its_command_and_tags_every_line(cli, words):
    cli("crf_learn", "template", words[0], "model")
    (cli.directory / "crf_test").symlink_to(cli.path)
    command = ["./crf_test", "-m", "model"]
    lines = b"-DOCSTART- O\n\nword  tag\n# id\n"
    output = subprocess.check_output(command, cwd=cli.directory, input=lines).decode()
    assert re.fullmatch(r"-DOCSTART-\tO\t\S+\n\nword\ttag\t\S+\n#\tid\t\S+\n\n", output)


@pytest.mark.parametrize(
    ("command", "named", "status"),
    [
        ("crf_learn -a MIRA template data model", "MIRA", 2),
        ("wapiti train --me data model", "--me", 2),
        ("wapiti train -T memm data model", "memm", 2),
        ("wapiti train --sstate state data model", "--sstate", 2),
        ("crfsuite learn -l data", "--log-to-file", 2),
        ("crfsuite learn -a ap -p c2=1 data", "c2", 1),
        ("crf_learn template data template", "overwrite", 2),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(cli, words, command, named, status):
    assert named in cli(*command.split(), status=status).stderr


def test_features_that_a_toolkit_lacks_are_refused(cli, words):
    cli("crf", "train", words[0], "-o", "ours")
    assert "--template" in cli("convert", "ours", "theirs", "--to", "wapiti", status=1).stderr
    (cli.directory / "patterns").write_text("u:%X[0,0]\n")
    cli("crf", "train", words[0], "--template", "patterns", "-o", "ours")
    assert "macros other" in cli("convert", "ours", "theirs", "--to", "crfpp", status=1).stderr


def test_wapiti_trains_without_patterns_on_lines_of_any_width(cli):
    (cli.directory / "data").write_text("u:a u:b A\n\nu:b B\n")
    cli("wapiti", "train", "-1", 0, "-2", 1, "data", "model")
    assert cli("wapiti", "label", "-l", "-m", "model", input="u:a u:b\nu:b\n").stdout == "A\nB\n\n"


@pytest.mark.parametrize(
    ("repeated", "single"),
    [
        ("crf_learn -c 1 -c 4 -t -t -m 9 -m 3 template DATA", "crf_learn -c 4 -m 3 template DATA"),
        ("wapiti train -p absent -p patterns -i 9 -i 3 DATA", "wapiti train -p patterns -i 3 DATA"),
        (
            "crfsuite learn -a ap -a lbfgs -p c2=9 -p c1=0.1 -p c2=0.5 attributes -m absent -m",
            "crfsuite learn -p c2=0.5 -p c1=0.1 attributes -m",
        ),
    ],
)
def test_the_last_of_a_repeated_option_wins(cli, words, repeated, single):
    (cli.directory / "attributes").write_text("A\ta\nB\tb\nA\ta\n")
    for model, command in (("first", repeated), ("second", single)):
        cli(*(words[0] if word == "DATA" else word for word in command.split()), model)
    assert (cli.directory / "first").read_bytes() == (cli.directory / "second").read_bytes()


def test_the_last_model_named_is_the_one_that_tags(cli, words):
    cli("crf_learn", "-m", 3, "template", words[0], "model")
    for command in (["crf_test"], ["wapiti", "label"]):
        expected = cli(*command, "-m", "model", words[1]).stdout
        assert cli(*command, "-m", "absent", "-m", "model", words[1]).stdout == expected
