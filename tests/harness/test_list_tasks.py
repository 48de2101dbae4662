"""The list decoding and mixture tasks."""

import numpy as np
import pytest

from robustcvx import Estimate
from robustcvx.datasets import Recipe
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
