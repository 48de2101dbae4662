"""The mixture law, and the attacks in which outliers are the majority."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from robustcvx import InputError
from robustcvx.datasets import contaminated


def offsets(attack, **options):
    data = contaminated(eps=0.9, contamination="majority", attack=attack, **options)
    return data.X - data.mean, data.is_inlier


@pytest.mark.parametrize("d", [1, 3, 12])
def test_labels_follow_their_rows_and_means_are_separated(d):
    data = contaminated("mixture", n=5000, d=d, components=10, eps=0.1, attack="tail_swap")
    residuals = data.X[data.is_inlier] - data.law.centers[data.law.labels]
    assert residuals.var() == pytest.approx(1, abs=0.1)
    assert pdist(data.law.centers).min() == pytest.approx(8)


def test_decoys_are_of_the_inliers_size_and_equally_far_apart():
    X, is_inlier = offsets("decoys", n=1000, d=12, spread=0.0)
    points, sizes = np.unique(X[~is_inlier], axis=0, return_counts=True)
    assert sizes.tolist() == [is_inlier.sum()] * 9
    assert pdist(np.vstack([points, np.zeros(12)])) == pytest.approx(10)


def test_a_smear_is_flat_around_the_inliers():
    X, _ = offsets("smear", n=100_000, d=1)
    counts, _ = np.histogram(X, 10, (X.min() + 7, X.max() - 7))
    assert counts.max() < 1.2 * counts.min()


def test_a_hidden_bump_leaves_four_gaussian_moments():
    X, _ = offsets("hidden_bump", n=400_000, d=1, distance=1.2, moments=4)
    centered = X - X.mean()
    assert abs(X.mean()) == pytest.approx(1.2, abs=0.01)
    assert [np.mean(centered**k) for k in (2, 3, 4)] == pytest.approx([1, 0, 3], abs=0.06)
    with pytest.raises(InputError, match="can't match"):
        offsets("hidden_bump", n=100, d=1, distance=4.0)


def test_only_the_majority_model_allows_half_the_rows():
    with pytest.raises(InputError, match="eps"):
        contaminated(n=100, d=2, eps=0.9, attack="decoys")
