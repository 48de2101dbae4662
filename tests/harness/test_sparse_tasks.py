"""The sparse tasks' metrics and configs."""

from pathlib import Path

import numpy as np
import pytest

from robustcvx import Estimate
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS
from robustcvx.harness.experiment import load_experiment

CONFIGS = Path(__file__).parents[2] / "configs"


def test_the_spike_metric_is_the_frobenius_distance_of_projections():
    data = contaminated("spiked", n=10, d=5, k=2, eps=0.1, attack="none")
    task, found = TASKS["sparse_pca"], np.array([0.6, 0, 0.8, 0, 0])
    spike = task.truth(data)
    distance = np.linalg.norm(np.outer(found, found) - np.outer(spike, spike))
    assert task.measure(Estimate(-found), data)["error"] == pytest.approx(distance)


@pytest.mark.parametrize("name", ["sparse.toml", "sparse_pca.toml"])
def test_the_default_and_the_oracle_beat_guessing_in_each_config(name):
    trials = load_experiment(CONFIGS / name, ["trials=1", "data.n=3000", "data.d=40"]).trials
    for method in ("auto", "oracle"):
        outcome = next(trial for trial in trials if trial.method.name == method).run()
        assert outcome.metrics["error"] < 0.2
