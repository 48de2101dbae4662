import json

import numpy as np
import pandas as pd
import pytest

OUTLIERS = [3, 50, 51, 120, 399]


@pytest.fixture
def X():
    rows = np.random.default_rng(0).standard_normal((400, 3)) + 10
    rows[OUTLIERS] += 100
    return rows


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_default_finds_the_mean_and_the_planted_rows(robustcvx, X, tmp_path):
    pd.DataFrame(X, columns=list("abc")).to_csv(tmp_path / "x.csv", sep=";", decimal=",")
    result = robustcvx("estimate", tmp_path / "x.csv", "--eps", 0.1, "--json")
    answer = strict_json(result.stdout)
    assert answer["value"] == pytest.approx(np.delete(X, OUTLIERS, axis=0).mean(axis=0), abs=0.1)
    assert (answer["status"], answer["columns"]) == ("certified", ["a", "b", "c"])
    lightest = sorted((row["row"], row["line"]) for row in answer["least_weight"][:5])
    assert lightest == [(row, row + 2) for row in OUTLIERS]
    assert "row index" in result.stderr


def test_json_stays_strict_when_there_is_no_bound(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    options = ["--eps", 0.1, "--sigma", 0.1, "--method", "filter", "--json"]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.npy", *options).stdout)
    assert answer["status"] != "certified"
    assert answer["error_bound"] is None


def test_the_adaptive_filter_needs_no_eps(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    options = ["--sigma", 1, "--method", "adaptive_filter", "--json"]
    answer = strict_json(robustcvx("estimate", tmp_path / "x.npy", *options).stdout)
    assert answer["value"] == pytest.approx([10] * 3, abs=0.2)


def test_plain_output_shows_names_as_they_are(robustcvx, tmp_path):
    (tmp_path / "x.csv").write_text("[red]x,town\n1.5,a\n2.5,b\n900,c\n2,d\n")
    options = ["--eps", 0.25, "--method", "pruning", "--drop", "town"]
    shown = robustcvx("estimate", tmp_path / "x.csv", *options).stdout
    assert ["[red]x", "2"] in [line.split() for line in shown.splitlines()]
    assert "Status: uncertified" in shown
    assert "row 2 (line 4): 0\n" in shown


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("x.npy", ["--eps", 0.7], "eps"),
        ("x.npy", [], "needs --eps"),
        ("x.npy", ["--eps", 0.1, "--method", "prunin"], "Did you mean 'pruning'"),
        ("x.npy", ["--eps", 0.1, "--decimal", ","], "only to text files"),
        ("absent.csv", ["--eps", 0.1], "absent.csv: No such file"),
        ("x.xlsx", ["--eps", 0.1], "Save the data as CSV"),
    ],
)
def test_mistakes_get_a_message(robustcvx, X, tmp_path, name, options, message):
    np.save(tmp_path / "x.npy", X)
    assert message in robustcvx("estimate", tmp_path / name, *options, status=2).stderr


def test_a_certified_estimate_with_no_finite_bound_says_so(robustcvx, X, tmp_path):
    np.save(tmp_path / "x.npy", X[:3])
    shown = robustcvx("estimate", tmp_path / "x.npy", "--eps", 0.1, "--method", "filter").stdout
    assert "Status: certified" in shown
    assert "finite error bound" in " ".join(shown.split())
