"""Each attack against the property that defines it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from robustcvx.datasets import contaminated
from robustcvx.datasets.attacks.hard import GRID, matching_change
from robustcvx.datasets.laws.base import empirical_law


def attacked(attack, n=1000, d=4, eps=0.1, **options):
    """All the rows and the outliers alone, as offsets from the true mean."""
    data = contaminated(n=n, d=d, eps=eps, attack=attack, **options)
    return data.X - data.mean, data.X[~data.is_inlier] - data.mean


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("diagonal", [3**-0.5] * 3),
        ("axis", [1, 0, 0]),
        ("top_variance", [0, 1, 0]),
        ("low_variance", [0, 0, 1]),
    ],
)
def test_a_point_mass_lies_in_its_direction_in_units_of_the_scale(direction, expected):
    covariance = np.diag([2, 9, 1])  # the scale is 2
    _, outliers = attacked("point_mass", d=3, covariance=covariance, direction=direction)
    assert np.abs(outliers) == pytest.approx(np.tile(expected, (100, 1)) * 6)


@pytest.mark.parametrize("attack", ["constant_bias", "decoys", "shifted", "sentinel"])
def test_sparse_rows_are_attacked_as_dense_ones_are(attack):
    rows = np.random.default_rng(0).poisson(0.5, (40, 3)).astype(float)
    law = empirical_law(rows)
    dense = contaminated(lambda rng: law, eps=0.2, attack=attack)
    stored = replace(law, rows=sparse.csr_array(rows))
    assert np.array_equal(
        contaminated(lambda rng: stored, eps=0.2, attack=attack).X.toarray(), dense.X
    )


def test_many_directions_are_orthogonal_equal_batches_at_root_d():
    points, sizes = np.unique(attacked("many_directions", d=25)[1], axis=0, return_counts=True)
    assert points @ points.T == pytest.approx(25 * np.eye(10))
    assert set(sizes) == {10}


@pytest.mark.parametrize(("aligned", "rank"), [(False, 4), (True, 1)])
def test_many_scales_grow_geometrically(aligned, rank):
    _, outliers = attacked(
        "many_scales", count=4, nearest=1, farthest=1e3, spread=0, aligned=aligned
    )
    lengths = np.sort(np.linalg.norm(outliers, axis=1))
    assert lengths == pytest.approx(np.repeat([1, 10, 100, 1000], 25))
    assert np.linalg.matrix_rank(outliers, tol=1e-6) == rank


def test_shifted_outliers_keep_the_inliers_shape():
    _, outliers = attacked("shifted", n=50_000, d=2, least_variance=0.01, direction="axis")
    assert outliers.mean(axis=0) == pytest.approx([3 * 0.505**0.5, 0], abs=0.05)
    assert outliers.var(axis=0) == pytest.approx([1, 0.01], rel=0.1)


def test_low_variance_moves_the_mean_but_not_the_top_eigenvalue():
    rows, _ = attacked("low_variance", n=50_000, d=3, least_variance=0.01, rotate=True)
    assert np.linalg.eigvalsh(np.cov(rows.T)) == pytest.approx([0.1, 1, 1], rel=0.03)
    assert np.linalg.norm(rows.mean(axis=0)) == pytest.approx((0.99 / 9) ** 0.5, abs=0.01)


def test_being_robust_moves_the_mean_as_the_authors_code_does():
    rows, outliers = attacked("being_robust", n=20_000, d=100, mean=1)
    on_cube = np.isin(outliers + 1, [0, 1]).all(axis=1)
    assert on_cube.sum() == 1000
    assert (outliers[~on_cube] + 1 == [12, -2, *[0] * 98]).all()
    assert np.linalg.norm(rows.mean(axis=0)) == pytest.approx(0.927, abs=0.02)


def test_quantum_entropy_has_growing_pairs_of_clusters():
    _, outliers = attacked("quantum_entropy", n=8605, eps=0.2)
    centers, sizes = np.unique(np.rint(outliers / 15**0.5), axis=0, return_counts=True)
    assert np.abs(centers).argmax(axis=1).tolist() == [0, 1, 2, 2, 1, 0]
    assert sizes == pytest.approx(260 * 1.1 ** np.array([0, 1, 2, 2, 1, 0]), abs=1)
    assert (outliers - 15**0.5 * np.rint(outliers / 15**0.5)).std() == pytest.approx(0.1, rel=0.05)


def test_anderson_phillips_moves_the_mean_as_the_authors_code_does():
    rows, outliers = attacked("anderson_phillips", n=500, d=500, mean=5)
    assert outliers.var(axis=0, ddof=1).mean() == pytest.approx(0.1, rel=0.05)
    assert np.linalg.norm(rows.mean(axis=0)) == pytest.approx(2.42, abs=0.1)


def test_tail_removal_leaves_a_truncated_gaussian():
    rows, outliers = attacked("tail_removal", 50_000, direction="axis", contamination="subtractive")
    assert (len(rows), len(outliers)) == (45_000, 0)
    assert stats.kstest(rows[:, 0], stats.truncnorm(stats.norm.ppf(0.1), 9).cdf).statistic < 0.01


def test_tail_swap_restores_the_variance_exactly_and_the_covariance_nearly():
    options = {"n": 50_000, "least_variance": 0.1, "rotate": True}
    (clean, _), (rows, _) = (
        attacked("none", **options),
        attacked("tail_swap", direction="axis", **options),
    )
    assert rows[:, 0].var() == pytest.approx(clean[:, 0].var(), rel=1e-9)
    assert np.cov(rows.T) == pytest.approx(np.cov(clean.T), abs=0.01)
    assert rows[:, 0].mean() / clean[:, 0].std() == pytest.approx(0.39, abs=0.02)


@pytest.mark.parametrize("eps", [0.1, 0.4])
def test_indistinguishable_data_is_the_upper_envelope_of_two_gaussians(eps):
    rows, _ = attacked("indistinguishable", 100_000, 2, eps, direction="axis")
    floor = stats.norm.ppf(0.5 / (1 - eps))
    # Symmetric about the floor, and on each side 1 - eps times the nearer Gaussian.
    beyond = rows[:, 0] - floor
    for side in (beyond[beyond > 0], -beyond[beyond < 0]):
        assert len(side) == pytest.approx(50_000, abs=500)
        assert stats.kstest(side, stats.truncnorm(-floor, 9, loc=floor).cdf).pvalue > 0.001
    assert stats.kstest(rows[:, 1], "norm").pvalue > 0.001


@pytest.mark.parametrize("moments", [1, 2, 3, 4, 6, 10])
@pytest.mark.parametrize("eps", [0.01, 0.3])
def test_the_hard_density_matches_its_moments_within_eps(eps, moments):
    bell = stats.norm.pdf(GRID)
    density = bell + matching_change(eps, moments)
    shift = np.trapezoid(density * GRID, GRID)
    central = [np.trapezoid(density * (GRID - shift) ** k, GRID) for k in range(moments + 1)]
    assert central == pytest.approx([stats.norm.moment(k) for k in range(moments + 1)], abs=1e-7)
    assert density.min() >= 0
    assert 0 < np.trapezoid(np.abs(density - bell), GRID) / 2 <= min(eps + 1e-9, shift)


def test_moment_matched_rows_pass_for_a_gaussian_with_the_wrong_mean():
    rows, outliers = attacked("moment_matching", 400_000, 2, moments=4, direction="axis")
    summary = stats.describe(rows)
    assert len(outliers) == 40_000
    assert summary.mean == pytest.approx([0.3, 0], abs=0.01)
    assert [*summary.variance - 1, *summary.skewness, *summary.kurtosis] == pytest.approx(
        [0] * 6, abs=0.025
    )
    assert stats.kstest(rows[:, 0] - summary.mean[0], "norm").pvalue < 1e-6
