import csv
import gzip
import io
import os
import subprocess
import xml.etree.ElementTree as ET

import pytest

HEAD = "x,y\n1,1.1\n2,1.9\n"
TAIL = "3,3.2\n4,3.9\n5,5.1\n"


@pytest.fixture(autouse=True)
def tables(tmp_path):
    (tmp_path / "all.csv").write_text(HEAD + TAIL)
    (tmp_path / "head.csv").write_text(HEAD)
    (tmp_path / "tail.csv").write_text("x,y\n" + TAIL)


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def texts_in(svg):
    return [node.text for node in ET.parse(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_fit_reports_the_classical_figures(cli):
    fit = cli.json("regress", "fit", "all.csv", "y ~ x", "--estimate", "ml", "-o", "m.suitei")
    assert fit["terms"] == ["(Intercept)", "x"]
    assert fit["coefficients"] == pytest.approx([0.04, 1])
    assert fit["noise_sd"] == pytest.approx((0.072 / 5) ** 0.5)
    assert fit["residual_sd"] == pytest.approx((0.072 / 3) ** 0.5)
    assert (fit["rows"], fit["log_evidence"]) == (5, None)
    assert cli.json("inspect", "m.suitei") == fit


def test_only_bayes_has_an_sd_that_varies(cli):
    for estimate, varies, has_intervals in [("ml", 0, 1), ("map", 0, 0), ("bayes", 1, 1)]:
        cli("regress", "fit", "all.csv", "y ~ x", "--estimate", estimate, "-o", "m.suitei")
        near, far = rows_of(cli("regress", "predict", "m.suitei", "-", input="x\n3\n30\n"))
        assert list(near)[:7] == ["x", "mean", "sd", "lower", "upper", "mean_lower", "mean_upper"]
        assert (far["sd"] != near["sd"]) == varies
        assert bool(near["lower"]) == has_intervals


def test_pipe_gzip_and_encoding_give_the_same_fit(cli, tmp_path):
    expected = cli.json("regress", "fit", "all.csv", "y ~ x")["coefficients"]
    assert cli.json("regress", "fit", "-", "y ~ x", input=HEAD + TAIL)["coefficients"] == expected
    japanese = (HEAD + TAIL).replace("x,y", "気温,売上").encode("cp932")
    (tmp_path / "j.csv.gz").write_bytes(gzip.compress(japanese))
    command = ["regress", "fit", "j.csv.gz", "売上 ~ 気温"]
    assert cli.json(*command, "--encoding", "cp932")["coefficients"] == expected
    assert "--encoding" in cli(*command, status=1).stderr


def test_update_and_merge_equal_the_whole_fit(cli):
    whole = cli.json("regress", "fit", "all.csv", "y ~ x")
    for part in ["head", "tail"]:
        cli("regress", "fit", f"{part}.csv", "y ~ x", "-o", f"{part}.suitei")
    merged = cli.json("regress", "merge", "head.suitei", "tail.suitei")
    cli("regress", "update", "head.suitei", "tail.csv", "-o", "head.suitei")
    for fit in [merged, cli.json("inspect", "head.suitei")]:
        for key in ["coefficients", "standard_errors", "log_evidence", "rows"]:
            assert fit[key] == pytest.approx(whole[key], rel=1e-12)


def test_prior_file_equals_the_options(cli, tmp_path):
    (tmp_path / "p.json").write_bytes(b'\xef\xbb\xbf{"Weight_Precision": 1,\r\n"noise_sd": 1}')
    command = ["regress", "fit", "all.csv", "y ~ x - 1"]
    fit = cli.json(*command, "--prior", "p.json")
    assert fit == cli.json(*command, "--weight-precision", 1, "--noise-sd", 1)
    assert fit["log_evidence"] == pytest.approx(-7.145939940)


def test_second_passes_say_that_they_need_a_file(cli):
    piped = {"input": HEAD + TAIL}
    assert "pipe" in cli("regress", "fit", "-", "y ~ rbf(x, 3)", status=1, **piped).stderr
    assert "pipe" in cli("regress", "fit", "-", "y~x", "--plot", "p.svg", status=2, **piped).stderr
    ranking = cli.json("regress", "compare", "-", "y ~ poly(x, 0:1)", **piped)
    assert [each["formula"] for each in ranking["candidates"]] == [
        "y ~ poly(x, 1)",
        "y ~ poly(x, 0)",
    ]
    assert ranking["candidates"][0]["loo_rmse"] is None
    assert [each["code"] for each in ranking["warnings"]] == ["single_pass"]


def test_draws_follow_the_seed(cli):
    cli("regress", "fit", "all.csv", "y ~ x", "-o", "m.suitei")
    first, again, other = (
        rows_of(cli("regress", "draw", "m.suitei", "--count", 3, "--seed", seed))
        for seed in [1, 1, 2]
    )
    assert (len(first), list(first[0])) == (3, ["(Intercept)", "x", "noise_sd"])
    assert first == again != other


def test_plots_suit_the_predictors(cli, tmp_path):
    cli("regress", "fit", "all.csv", "y ~ poly(x, 2)", "--plot", "curve.svg", "--level", 0.9)
    assert "90% for a new observation" in texts_in(tmp_path / "curve.svg")
    cli("regress", "fit", "all.csv", "y ~ factor(x)", "--plot", "errors.svg")
    assert "Residuals" in texts_in(tmp_path / "errors.svg")


def test_mistakes_lose_nothing(cli, tmp_path):
    cli("regress", "fit", "all.csv", "y ~ x", "-o", "all.csv", status=2)
    assert (tmp_path / "all.csv").read_text() == HEAD + TAIL
    cli("regress", "fit", "all.csv", "y ~ x", "-o", "m.suitei")
    before = (tmp_path / "m.suitei").read_bytes()
    bad = cli("regress", "update", "m.suitei", "-", "-o", "m.suitei", input=HEAD + "?!,3", status=1)
    assert "standard input:4" in bad.stderr
    assert (tmp_path / "m.suitei").read_bytes() == before
    cli("regress", "fit", "all.csv", "y ~ x", "--level", 95, status=2)


def test_example_draws_three_panels(cli, examples, tmp_path):
    path = f"{cli.path.parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path}
    subprocess.run([examples / "regression.sh", tmp_path], check=True, env=environment)
    titles = [text.split(",")[0] for text in texts_in(tmp_path / "sine.svg") if "noise sd" in text]
    assert titles == ["Maximum likelihood", "MAP", "Bayes"]


@pytest.mark.parametrize("prior", [[], ["--weight-precision", 0.1]])
@pytest.mark.parametrize("rows", [2, 3, 20])
def test_a_response_of_zeros_is_fitted(cli, prior, rows):
    table = "x,y\n" + "".join(f"{x},0\n" for x in range(rows))
    fit = cli.json("regress", "fit", "-", "y ~ x", *prior, input=table, timeout=60)
    assert fit["coefficients"] == [0, 0]
