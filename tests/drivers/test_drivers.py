"""Each driver does the job that its name promises."""

import numpy as np
import pytest

import robustcvx as rcx
from robustcvx.relaxations import Spectral
from tests.planted import planted


def test_primal_dual_moves_its_guess_along_the_dual():
    calls = []

    class Watched(Spectral):
        def reweight(self, centered, eps, level):
            calls.append((centered[0], super().reweight(centered, eps)))
            return calls[-1][1]

    X = planted("cluster", 15, n=1000, d=10)
    result = rcx.robust_mean(X, 0.1, sigma=1.0, method="primal_dual", relaxation=Watched())
    (before, first), (after, second) = calls[:2]
    move = before - after
    assert abs(move @ first.direction) == pytest.approx(np.linalg.norm(move))
    assert second.upper < first.lower / 2
    np.testing.assert_allclose(result.weights, calls[-1][1].weights, atol=1e-12)


@pytest.mark.parametrize("removal", ["weighted", "threshold", "independent"])
def test_the_filter_removes_more_outliers_than_inliers(removal):
    X = planted("cluster", 4)
    weights = rcx.robust_mean(X, 0.1, sigma=1.0, method="filter", removal=removal).weights
    lost = 1 - weights / weights.max()
    assert lost[:400].sum() > 2 * lost[400:].sum()
    assert np.isin(lost, [0, 1]).all() == (removal != "weighted")


def test_the_filter_needs_few_rounds_at_many_scales():
    assert len(rcx.robust_mean(planted("scales", 1), 0.1, sigma=1.0, method="filter").history) < 15


@pytest.mark.parametrize("method", ["filter", "cutting_plane", "primal_dual"])
def test_drivers_take_a_relaxation_of_another_degree(method):
    class FourthPowers(Spectral):
        """Scores (v·y)⁴ along the coordinate axes."""

        degree = 4

        def separate(self, centered, weights, level):
            values = weights @ centered**4
            return rcx.relaxations.Separation(
                values.max(),
                lambda rows: rows.T[[values.argmax()]] ** 4,
                lambda rows, weights: (weights @ rows**4).max(),
            )

        def threshold(self, n, d):
            return 4.0

    X = 5 * planted("clean", n=2000, d=4)
    X[:200, 1] += 30
    result = rcx.robust_mean(X, 0.1, sigma=5.0, method=method, relaxation=FourthPowers())
    assert result.certificate.verify(X)
    assert result.certificate.value == pytest.approx(
        (result.weights @ (X - result.value) ** 4).max()
    )
    assert np.linalg.norm(result.value) < 0.5


def test_the_cutting_plane_gives_up_once_its_master_misses_the_target():
    result = rcx.robust_mean(planted("clean", n=1000), 0.1, sigma=0.5, method="cutting_plane")
    assert result.status == "above_threshold"
    assert len(result.history) <= 3
