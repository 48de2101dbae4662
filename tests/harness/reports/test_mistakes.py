"""A wrong table or figure is refused when the config loads."""

import re

import pytest

from robustcvx import InputError
from robustcvx.harness import load_experiment, write_report

THEIRS = 'references = { label = "theirs", kind = "rerun", source = "Ann", '


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("tables", 'colums = "d"', "tables.0: Unknown key 'colums'. Did you mean 'columns'?"),
        ("tables", 'columns = "distnce"', "Did you mean 'distance'?"),
        ("tables", 'metric = "second"', "Did you mean 'seconds'?"),
        ("tables", 'statistic = "medain"', "Did you mean 'median'?"),
        ("tables", 'where = { method = "sample_men" }', "Did you mean 'sample_mean'?"),
        ("tables", "where = { d = 3 }", "Valid: 2, 4, 8"),
        ("tables", 'where = { attack = "shell", distance = 2 }', "No trial is left"),
        ("tables", 'rows = "d"\nworst_over = "d"', "'d' is used twice"),
        ("tables", 'exponent = "attack"', "an axis of numbers"),
        ("tables", 'exponent = "n"', "two or more values of n"),
        ("tables", 'name = "../escape"', "name is a file's name"),
        ("tables", 'name = "a"\n[[tables]]\nname = "A"', "tables.1: The name 'A' is taken"),
        ("tables", "decimals = 1.5", "decimals should be a valid integer"),
        ("tables", THEIRS + "at = { d = 2 }, values = 1 }", "Say in `at` which eps, attack"),
        ("tables", THEIRS + "at = { d = 3 }, values = 1 }", "No cell has d=3"),
        ("tables", THEIRS + "at = { d = [2, 4] }, values = [1] }", "at.d has 2 entries"),
        ("tables", 'references = { label = "x", values = 1 }', "'kind' is missing"),
        ("tables", 'minus = "sample_men"', "Did you mean 'sample_mean'?"),
        ("tables", 'statistic = "success"', "target goes with"),
        ("tables", "target = 0.1", "target goes with"),
        ("tables", 'needed = "d"\ntarget = 1\nchance = 0.5', "chance goes with"),
        ("tables", 'needed = "n"\ntarget = 1', "two or more values of n"),
        ("tables", 'needed = "attack"\ntarget = 1', "an axis of numbers"),
        ("tables", 'needed = "d"\ntarget = 1\ncolumns = "d"', "'d' is used twice"),
        ("tables", 'needed = "d"\ntarget = 1\nminus = "oracle"', "minus has none to pair"),
        ("tables", "confidence = 95", "confidence should be less than 1"),
        ("tables", 'labels = { dd = "x" }', "Did you mean 'd'?"),
        ("tables", "maths = true\ntitle = '$5'", "A $ has no partner"),
        ("tables", "maths = true\ncaption = '$\\input{x}$'", "Unknown command 'input'"),
        ("tables", 'maths = true\nlabel = "$\\beta$"', "Use single quotes"),
        ("figures", "maths = true\nlabels.d = '$x^{2$'", "figures.0: In $x^{2$: A { is never"),
        ("figures", 'kind = "heatmap"\nx = "d"', "needs two axes"),
        ("figures", 'kind = "heatmap"\nx = "d"\ny = "d"', "'d' is used twice"),
        ("figures", 'minus = "oracle"\nyscale = "log"', "differences below zero"),
        ("figures", 'kind = "curve"', "Did you mean 'curves'?"),
        ("figures", 'x = "epsilon"', "figures.0: Unknown axis 'epsilon'. Did you mean 'eps'?"),
        ("figures", 'kind = "map"', 'needs task = "pca"'),
        ("figures", 'kind = "convergence"\nx = "d"', "key of a convergence figure 'x'"),
    ],
)
def test_the_message_names_the_place_and_the_cure(config, kind, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_experiment(config(f"[[{kind}]]\n{keys}"), ["trials=1"])


def test_an_excess_needs_the_oracle(config):
    grid = 'data = { n = 9, d = 2, eps = 0, attack = "none" }\nmethods = { name = "filter" }\n'
    with pytest.raises(InputError, match="oracle"):
        load_experiment(config("[[tables]]\nexcess = true", grid))


@pytest.mark.usefixtures("without_figures")
def test_a_table_that_a_change_of_size_leaves_empty_is_reported_and_the_run_goes_on(folder):
    made = folder(
        '[[tables]]\nname = "wide"\nwhere = { d = 8 }', changes=["data.d=3", "data.eps=0"]
    )
    report = write_report(made)
    assert "Left out wide: Unknown d in where 8" in report.notices[0]
    assert [table.name for table in report.tables] == ["table-1"]
