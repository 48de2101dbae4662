"""The sparse laws, attacks and reduction against the moments that define them."""

import numpy as np
import pytest
from scipy import stats

from robustcvx import InputError
from robustcvx.datasets import contaminated
from robustcvx.datasets.planted_clique import planted_clique


def attacked(attack, law="sparse_gaussian", **options):
    data = contaminated(law, n=60_000, d=6, k=2, eps=0.1, attack=attack, **options)
    signal = data.mean if data.law.spike is None else data.law.spike
    return data, data.X[~data.is_inlier], (signal != 0).astype(float)


def test_constant_bias_moves_every_coordinate():
    _, outliers, support = attacked("constant_bias")
    assert support.sum() == 2
    assert outliers.mean(axis=0) == pytest.approx(support + 2, abs=0.05)


def test_linear_hiding_is_half_shifted_and_half_wide():
    data, outliers, support = attacked("linear_hiding")
    assert (outliers - data.mean).mean(axis=0) == pytest.approx(support / 2, abs=0.05)
    assert outliers.var(axis=0) == pytest.approx(1.5 - support / 4, abs=0.08)


def test_tail_flipping_moves_the_mean_by_twice_the_tail_and_keeps_the_second_moment():
    data, _, support = attacked("tail_flipping")
    along = (data.X - data.mean) @ support / 2**0.5
    assert along.mean() == pytest.approx(2 * stats.norm.pdf(stats.norm.ppf(0.1)), abs=0.015)
    assert np.mean(along**2) == pytest.approx(1, abs=0.02)


def test_mean_cancelling_leaves_a_mean_of_zero():
    assert attacked("mean_cancelling")[0].X.mean(axis=0) == pytest.approx(np.zeros(6), abs=0.02)


def test_a_decoy_has_its_strength_and_overlap():
    data, outliers, support = attacked("decoy_spike", "spiked", overlap=0.5)
    expected = np.eye(6) + np.outer(support, support) / 2
    assert np.cov(data.X[data.is_inlier].T) == pytest.approx(expected, abs=0.03)
    values, axes = np.linalg.eigh(np.cov(outliers.T))
    assert values[-1] == pytest.approx(21, rel=0.06)
    assert abs(axes[:, -1] @ support) / 2**0.5 == pytest.approx(0.5, abs=0.02)


def test_a_graph_with_no_clique_becomes_standard_gaussian_rows():
    data = planted_clique(n=4000, d=40, k=10, eps=0.1, parts=200, planted=False, eta=1.0)
    assert data.is_inlier.all()
    assert stats.kstest(data.X.ravel(), "norm").pvalue > 0.01


def test_a_clique_becomes_a_sparse_mean_that_outliers_cancel():
    data = planted_clique(n=20_000, d=60, k=50, eps=0.2, parts=4000)
    height, on = data.mean.max(), data.X[:, data.mean != 0]
    assert on[data.is_inlier].mean() == pytest.approx(height, rel=0.15)
    assert abs(on.mean()) < 0.15 * height


def test_impossible_sizes_are_refused():
    with pytest.raises(InputError, match="at most d"):
        contaminated("sparse_gaussian", n=9, d=2, k=3, eps=0.1, attack="none")
    with pytest.raises(InputError, match="parts must divide"):
        planted_clique(n=100, d=5, k=2, eps=0.1, parts=7)
