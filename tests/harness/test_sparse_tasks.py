"""The sparse tasks' metrics and configs."""

import numpy as np
import pytest

from robustcvx import Estimate
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS
from robustcvx.harness.experiment import load_experiment


def test_the_spike_metric_is_the_frobenius_distance_of_projections():
    data = contaminated("spiked", n=10, d=5, k=2, eps=0.1, attack="none")
    task, found = TASKS["sparse_pca"], np.array([0.6, 0, 0.8, 0, 0])
    spike = task.truth(data)
    distance = np.linalg.norm(np.outer(found, found) - np.outer(spike, spike))
    assert task.measure(Estimate(-found), data)["error"] == pytest.approx(distance)


@pytest.mark.parametrize("name", ["sparse_sample_size", "sparse_filtering_pca"])
def test_the_default_and_the_oracle_beat_guessing_in_each_config(name):
    trials = load_experiment(name, ["trials=1", "data.n=3000", "data.d=40"]).trials
    for method in ("auto", "oracle"):
        outcome = next(trial for trial in trials if trial.method.name == method).run()
        assert outcome.metrics["error"] < 0.2


def test_the_oracle_keeps_k_entries_of_a_mean_that_is_zero():
    data = contaminated("sparse_gaussian", n=50, d=9, k=3, height=0, eps=0.1, attack="none")
    means = data.X.mean(axis=0)
    kept = np.abs(means) >= np.sort(np.abs(means))[-3]
    assert TASKS["sparse_mean"].oracle(data) == pytest.approx(means * kept)
