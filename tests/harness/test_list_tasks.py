"""The list decoding and mixture tasks."""

import numpy as np
import pytest

from robustcvx import Estimate
from robustcvx.datasets import Recipe
from robustcvx.harness import load_experiment
from robustcvx.harness.tasks import TASKS
from robustcvx.harness.trials.methods import Method
from robustcvx.harness.trials.trial import Trial


@pytest.mark.parametrize(("name", "length"), [("auto", 4), ("oracle", 1)])
def test_a_list_of_any_length_is_judged_by_its_nearest_candidate(name, length):
    recipe = Recipe.checked("gaussian", 0.75, "decoys", {"n": 800, "d": 4}, "majority")
    outcome = Trial("list_decode", recipe, Method(name, {}), 0, 0).run()
    assert outcome.metrics["error"] < 0.4
    assert outcome.metrics["candidates"] == length


def test_clusters_are_matched_before_they_are_judged():
    law = {"n": 600, "d": 4, "components": 3, "separation": 30.0}
    data, task = Recipe.checked("mixture", 0.1, "background", law).draw(0), TASKS["mixture"]
    shuffled = data.law.centers[::-1] + 1
    assert task.measure(Estimate(shuffled), data) == pytest.approx({"error": 0, "center_error": 2})
    lumped = task.measure(Estimate(np.zeros((3, 4))), data)["error"]
    assert lumped == pytest.approx(1 - np.bincount(data.law.labels).max() / 540)


def test_a_mixture_config_takes_hermite_pancakes(tmp_path):
    (tmp_path / "mixture.toml").write_text(
        'task = "mixture"\nmethods = "oracle"\n'
        'data = { inliers = "hermite_pancakes", n = 3000, d = 3, eps = 0.1, attack = "none" }\n'
    )
    (trial,) = load_experiment(tmp_path / "mixture.toml").trials
    assert trial.run().metrics["center_error"] < 0.2


def test_a_config_gives_a_decoder_its_relaxation(tmp_path):
    (tmp_path / "sets.py").write_text(
        "import cvxpy as cp, robustcvx as rcx\n"
        "@rcx.Relaxation\n"
        "def first_column(H): return [H >> 0, cp.diag(H)[1:] == 0, H[0, 0] <= 1]\n"
    )
    (tmp_path / "lists.toml").write_text(
        'task = "list_decode"\ntrials = 1\n'
        '[data]\nn = 600\nd = 30\neps = 0.5\ncontamination = "majority"\n'
        'attack = { name = "decoys", distance = 20 }\n'
        '[[methods]]\nname = "multifilter"\nsigma = 1.0\n'
        'relaxation = ["spectral", "sets.py:first_column"]\n'
    )
    spectral, narrow = (trial.run() for trial in load_experiment(tmp_path / "lists.toml").trials)
    assert spectral.metrics["error"] < 1 < 8 < narrow.metrics["error"]
