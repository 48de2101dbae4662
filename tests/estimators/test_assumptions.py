"""Each bound against the best reweighting that an adversary could hope for."""

import numpy as np
import pytest

from robustcvx.estimators.engine.assumptions import (
    BoundedCovariance,
    KnownCovariance,
    UnknownCovariance,
)

N = 100_000


def worst_ratio(model, ordered, removed):
    """The lowest rows are replaced by a point mass, and the weights drop the next lowest."""
    replaced, dropped = round(model.eps * N), round(removed * N)
    ratios = []
    for position in np.geomspace(0.1, 100, 30):
        kept = np.append(ordered[replaced + dropped :], np.full(replaced, position))
        ratios.append(abs(kept.mean()) / model.error_bound(kept.std(), removed))
    return max(ratios)


@pytest.mark.parametrize("eps", [0.01, 0.1, 0.3])
@pytest.mark.parametrize("removed_per_eps", [0, 1])
def test_bounds_hold_and_are_nearly_reached(eps, removed_per_eps):
    removed = removed_per_eps * eps
    gaussian = np.sort(np.random.default_rng(0).standard_normal(N))
    for model in (KnownCovariance(N, 1, eps, 1.0), BoundedCovariance(N, 1, eps, 1.0)):
        assert 0.85 < worst_ratio(model, gaussian, removed) <= 1
    assert worst_ratio(UnknownCovariance(N, 1, eps), gaussian, removed) <= 1


def test_skewed_inliers_need_the_bounded_assumption():
    rare = 0.1
    error = np.sqrt(rare / (1 - rare))  # of a unit-variance coin, with its rare side replaced
    known = KnownCovariance(N, 1, rare, 1.0)
    assert known.error_bound(0, 0) < error <= BoundedCovariance(N, 1, rare, 1.0).error_bound(0, 0)
    assert "no heavier than a Gaussian's" in str(known)
