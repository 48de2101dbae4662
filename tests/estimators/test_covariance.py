from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx

N, D, BAD = 4000, 8, 400
AXIS = np.eye(D)[0]
OUTLIERS = {
    "far": lambda noise: noise + 100 * AXIS,
    "tight": lambda noise: 0.01 * noise + D**0.5 * AXIS,
    "near": lambda noise: noise + 3.5 * AXIS,
    "at the mean": lambda noise: 0 * noise,
    "many scales": lambda noise: noise * np.geomspace(2, 1e12, BAD)[:, None],
    "half the axes": lambda noise: noise * np.repeat([2, 0], D // 2),
}


def gaussian(n=N, d=D, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


def attacked(name, seed=0):
    X = gaussian(seed=seed)
    X[:BAD] = OUTLIERS[name](X[:BAD])
    return X


def distance(found, truth):
    inverse_root = np.linalg.inv(np.linalg.cholesky(truth))
    return np.linalg.norm(inverse_root @ found @ inverse_root.T - np.eye(len(truth)))


@pytest.mark.parametrize("attack", OUTLIERS)
def test_the_default_recovers_the_inliers_covariance_and_mean(attack):
    X = attacked(attack)
    result = rcx.robust_covariance(X, 0.1)
    assert distance(result.value, np.cov(X[BAD:].T)) < 0.15 < distance(np.cov(X.T), np.eye(D))
    assert result.location == pytest.approx(X[BAD:].mean(axis=0), abs=0.05)
    assert result.status == "certified"
    assert result.certificate.verify(X)


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_lies_apart_takes_no_inliers_with_it(seed):
    X = gaussian(seed=seed)
    X[:BAD] += 7 * AXIS
    weights = rcx.robust_covariance(X, 0.1).weights
    assert weights[BAD:].mean() > 0.99 * weights.max()
    assert weights[:BAD].sum() < 0.001


@pytest.mark.parametrize("method", ["filter", "cutting_plane"])
@pytest.mark.parametrize("attack", ["far", "tight", "many scales"])
def test_the_drivers_certify_within_their_bound(method, attack):
    X = attacked(attack)
    result = rcx.robust_covariance(X, 0.1, method=method)
    error = distance(result.certificate.covariance, np.cov(X[BAD:].T, ddof=0))
    assert result.status == "certified"
    assert error < min(0.8, result.certificate.error_bound)
    assert result.certificate.verify(X)


@pytest.mark.parametrize("method", ["auto", "filter", "cutting_plane", "sample_covariance"])
@pytest.mark.parametrize(("n", "d"), [(3000, 10), (200, 20), (60, 30), (100, 1), (20, 3)])
def test_clean_gaussian_data_is_not_trimmed(method, n, d):
    X = gaussian(n, d)
    found = rcx.robust_covariance(X, 0.1, method=method).value
    assert found == pytest.approx(np.atleast_2d(np.cov(X.T)))


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.sampled_from(["near", "tight", "half the axes"]), st.integers(0, 99), st.booleans())
def test_an_affine_map_carries_over(attack, seed, is_default):
    X, method = attacked(attack, seed), "auto" if is_default else "filter"
    A = gaussian(D, D, seed + 1) * np.geomspace(1, 1e-4, D)[:, None] * np.geomspace(1e-8, 1e8, D)
    plain, mapped = (rcx.robust_covariance(Y, 0.1, method=method) for Y in (X, (X + 3) @ A))
    assert distance(mapped.value, A.T @ plain.value @ A) < (0.15 if is_default else 2e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (1, 1e9), (1e-150, 0)])
def test_units_do_not_matter(scale, shift):
    X = attacked("near")
    moved = rcx.robust_covariance(X * scale + shift, 0.1).value / scale**2
    assert moved == pytest.approx(rcx.robust_covariance(X, 0.1).value, abs=1e-3)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_rows_off_a_plane_are_outliers_and_the_fit_is_exact(shift):
    X = gaussian(1000, 3) @ gaussian(3, 6, 1) + shift
    X[:80] += 0.3 * gaussian(80, 6, 2)
    result = rcx.robust_covariance(X, 0.1)
    assert not result.weights[:80].any()
    assert np.abs(np.linalg.eigvalsh(result.value)[:3]).max() < 1e-12
    assert result.value == pytest.approx(np.cov(X[80:].T), abs=1e-5)


@pytest.mark.parametrize("method", ["auto", "filter", "cutting_plane"])
def test_awkward_inputs(method):
    def fit(X, eps=0.1):
        return rcx.robust_covariance(X, eps, method=method)

    for X in (np.zeros((3, 2)), np.full((50, 3), 0.1), np.ones((1, 4))):
        assert not fit(X).value.any()
        assert (fit(X).location == X[0]).all()
    tied = fit([5.0] * 7 + [1, 8, 20], 0.3)
    assert (tied.value, tied.location) == (0, 5)
    X = gaussian(300, 3)
    X[:, 1], X[:4] = 7, [[1e300], [-1e300], [1.7e308], [-1.7e308]]
    assert fit(X).value == pytest.approx(np.cov(X[4:].T))
    for n in (9, 10, 11):
        assert fit(gaussian(n, 10)).value == pytest.approx(np.cov(gaussian(n, 10).T))
        assert fit(gaussian(n, 10)).status == "uncertified"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 80), st.integers(1, 6), st.sampled_from([0, 0.1, 0.3, 0.49]), st.booleans())
def test_small_integers_give_a_semidefinite_answer_within_the_budget(n, d, eps, is_default):
    X = np.random.default_rng(n).poisson(0.4, (n, d))
    result = rcx.robust_covariance(X, eps, method="auto" if is_default else "filter")
    assert np.linalg.eigvalsh(result.value)[0] > -1e-12
    assert result.weights.max() <= 1 / ((1 - min(2 * eps, 0.5)) * n) + 1e-9
    assert result.status != "certified" or result.certificate.verify(X)


def test_few_rows_still_lose_their_outliers():
    assert rcx.robust_covariance([1, 2, 3, 4, 100], 0.2).value == pytest.approx(5 / 3)
    X = gaussian(60, 30)
    X[:6] += 10
    assert rcx.robust_covariance(X, 0.1).value == pytest.approx(np.cov(X[6:].T))


def test_heavy_tails_are_kept_but_not_certified():
    X = gaussian(6000) / np.sqrt(np.random.default_rng(1).chisquare(5, (6000, 1)) / 3)
    clean = rcx.robust_covariance(X, 0.1)
    assert clean.status == "above_threshold"
    assert clean.certificate.error_bound == np.inf
    assert distance(clean.value, np.eye(D)) < 0.3
    X[:600] = 0.1 * X[:600] + 4 * AXIS
    assert distance(rcx.robust_covariance(X, 0.1).value, np.eye(D)) < 0.35


def test_a_certificate_fails_on_other_data_or_with_other_claims():
    X = attacked("tight")
    certificate = rcx.robust_covariance(X, 0.1).certificate
    assert not certificate.verify(X[::-1])
    for claim in ("value", "covariance", "mean", "error_bound", "max_removed"):
        assert not replace(certificate, **{claim: getattr(certificate, claim) * 0.4}).verify(X)


def test_min_cov_det_is_scikit_learns():
    from sklearn.covariance import MinCovDet

    X = attacked("far")[200:800, :3]
    found = rcx.robust_covariance(X, 0.4, method="min_cov_det")
    assert distance(found.value, MinCovDet(random_state=0).fit(X).covariance_) < 0.1


@pytest.mark.parametrize(("eps", "offset"), [(0.1, 2.5), (0.2, 3), (0.3, 5)])
@pytest.mark.parametrize("is_turned", [False, True])
def test_clusters_on_both_sides_with_the_gaussians_kurtosis_are_found(eps, offset, is_turned):
    X, bad = gaussian(), int(eps * N)
    X[:bad, -1] = offset * (-1) ** np.arange(bad)
    X *= np.geomspace(100, 0.01, D)
    if is_turned:
        X = X @ np.linalg.qr(gaussian(D, D, 1))[0]
    assert distance(rcx.robust_covariance(X, eps).value, np.cov(X[bad:].T)) < 0.2


def test_bad_requests_name_their_cause():
    with pytest.raises(rcx.InputError, match="rows 1"):
        rcx.robust_covariance([[0, 1], [np.nan, 2]], 0.1)
    with pytest.raises(rcx.InputError, match="overflows"):
        rcx.robust_covariance(gaussian(50, 2) * 1e200, 0.1)
    with pytest.raises(rcx.InputError, match="underflows"):
        rcx.robust_covariance(gaussian(50, 2) * 1e-200, 0.1)
    with pytest.raises(rcx.InputError, match="removal"):
        rcx.robust_covariance(np.zeros((3, 2)), 0.1, method="filter", removal="none")
    with pytest.raises(rcx.TooLargeError, match="30 columns"):
        rcx.robust_covariance(gaussian(50, 31), 0.1, method="cutting_plane")


def test_a_point_mass_of_a_third_does_not_pass_for_the_inliers():
    X = gaussian()
    X[:1400] = 0.03 * X[:1400] + 2 * AXIS
    assert distance(rcx.robust_covariance(X, 0.35).value, np.cov(X[1400:].T)) < 0.3


OWN_SHAPES = {
    "rare counts": lambda rng, size: rng.poisson(1, size) - 1.0,
    "counts": lambda rng, size: (rng.poisson(10, size) - 10) / 10**0.5,
    "exponential": lambda rng, size: rng.exponential(size=size) - 1,
    "student": lambda rng, size: rng.normal(size=size) / np.sqrt(rng.gamma(2.5, 1, (size[0], 1))),
}


@pytest.mark.parametrize("law", OWN_SHAPES)
def test_clean_data_of_another_shape_keeps_its_weight(law):
    X = OWN_SHAPES[law](np.random.default_rng(0), (2000, 3))
    # In three dimensions, Student rows are Gaussian ones and a tenth of outliers.
    weights = rcx.robust_covariance(X, 0.02 if law == "student" else 0.1).weights
    assert weights.mean() / weights.max() > 0.995


@pytest.mark.parametrize("law", ["counts", "exponential"])
def test_a_cluster_is_found_among_inliers_of_another_shape(law):
    X = OWN_SHAPES[law](np.random.default_rng(0), (N, 12))
    X[:BAD] = gaussian(BAD, 12) + 5 / 12**0.5 * (-1) ** np.arange(12)
    assert distance(rcx.robust_covariance(X, 0.1).value, np.cov(X[BAD:].T)) < 0.3


def test_the_four_known_outliers_of_the_wood_data_are_removed():
    path = Path(__file__).parents[3] / "shared/data/classic/wood.csv"
    if not path.exists():
        pytest.skip("needs the wood data")
    weights = rcx.robust_covariance(np.loadtxt(path, delimiter=",", skiprows=1), 0.25).weights
    assert (np.flatnonzero(weights == 0) + 1).tolist() == [4, 6, 8, 19]


@pytest.mark.parametrize("attack", ["near", "many scales"])
def test_rows_that_the_subsamples_leave_out_are_judged_too(attack):
    X = gaussian(32_000, 13) * np.geomspace(1, 1e-6, 13)
    X[:BAD, :D] = OUTLIERS[attack](gaussian(BAD, D, 1)) * 3
    result = rcx.robust_covariance(X, 0.1)
    assert distance(result.value, np.cov(X[BAD:].T)) < 0.02
    assert result.certificate.verify(X)


def test_a_single_row_off_a_plane_is_seen_among_many():
    X = gaussian(40_000, 2) @ gaussian(2, 3, 1)
    X[7, 0] += 0.01
    assert np.flatnonzero(rcx.robust_covariance(X, 0.1).weights == 0).tolist() == [7]


def test_rows_at_twice_the_scale_do_not_pass_for_heavy_tails():
    X = gaussian(d=2)
    X[:BAD] *= 2
    assert distance(rcx.robust_covariance(X, 0.1).value, np.cov(X[BAD:].T)) < 0.2


def test_the_filter_keeps_its_progress_when_it_cannot_certify():
    X = OWN_SHAPES["exponential"](np.random.default_rng(0), (2000, 14))
    X[:200] = 0.5 * gaussian(200, 14) + 8 / 14**0.5 * (-1) ** np.arange(14)
    result = rcx.robust_covariance(X, 0.1, method="filter")
    assert result.weights.max() == pytest.approx(1 / (2000 * (1 - result.history[-1].removed)))
    assert result.weights[:200].sum() < 0.01
