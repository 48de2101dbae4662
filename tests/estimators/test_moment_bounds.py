import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx import sos

# From independent sum-of-squares tools, for default_rng(0).standard_normal((2000, d)) about 0.
PUBLISHED = {4: 3.55118, 6: 3.76622, 8: 3.68139, 10: 3.94267, 12: 4.19889, 15: 4.18172, 20: 5.01112}


def gaussian(n, d, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d))


@pytest.mark.parametrize(("d", "expected"), PUBLISHED.items())
def test_published_values(d, expected):
    found = rcx.certify_moments(gaussian(2000, d), center=0)
    assert found.lower - 2e-5 <= expected <= found.bound + 2e-5
    assert found.gap <= 1e-3


@pytest.mark.parametrize("solver", [None, "SCS", "CLARABEL"])
def test_a_tight_tolerance(solver):
    found = rcx.certify_moments(gaussian(2000, 6), center=0, tol=1e-6, solver=solver)
    assert found.bound == pytest.approx(PUBLISHED[6], abs=2e-5)


@pytest.mark.parametrize(("degree", "expected"), [(2, 1), (4, 3), (6, 15)])
def test_exact_gaussian_moments(degree, expected):
    # Gauss-Hermite nodes, scaled by their weights' roots, have the Gaussian's p-th moments.
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    grid = np.array(list(itertools.product(range(4), repeat=3)))
    masses = len(grid) * (weights / weights.sum())[grid].prod(axis=1, keepdims=True)
    X = nodes[grid] * masses ** (1 / degree) * np.sqrt([1, 1 / 2, 1 / 4])
    assert rcx.certify_moments(X, degree).bound == pytest.approx(expected, rel=1e-3)


@given(
    n=st.integers(1, 40),
    d=st.integers(1, 4),
    degree=st.sampled_from([4, 6]),
    tol=st.sampled_from([0.5, 1e-1, 1e-3]),
    solver=st.sampled_from([None, "SCS", "CLARABEL", "eigenvalue"]),
    seed=st.integers(0, 99),
)
def test_no_direction_exceeds_the_bound_at_any_tolerance(n, d, degree, tol, solver, seed):
    X = gaussian(n, d, seed) ** 3
    found = rcx.certify_moments(X, degree, tol=tol, solver=solver)
    directions = np.vstack([gaussian(5000, d), found.direction])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    moments = np.mean((directions @ (X - X.mean(axis=0)).T) ** degree, axis=1)
    assert moments.max() <= found.bound
    assert moments[-1] <= found.lower * (1 + 1e-9) <= found.bound * (1 + 1e-9)
    assert found.verify(X)
    assert found.verify(exact=True)


@pytest.mark.parametrize("scale", [1e-30, 1e-3, 1e3, 1e30])
@pytest.mark.parametrize("degree", [4, 6])
def test_units_and_origin_change_nothing(scale, degree):
    X = gaussian(300, 5)
    moved = rcx.certify_moments(scale * (X + 100), degree)
    assert moved.bound / scale**degree == pytest.approx(rcx.certify_moments(X, degree).bound)
    assert moved.proof.verify()


def test_the_cheap_bound_is_valid_and_looser():
    X = gaussian(2000, 10)
    assert PUBLISHED[10] < rcx.certify_moments(X, center=0, solver="eigenvalue").bound < 5


def test_a_form_whose_relaxation_is_not_tight():
    """Motzkin's form is nonnegative, but needs 0.0045964·|v|⁶ added to be a sum of squares."""
    relaxation = rcx.relaxations.Moments(6)
    points = gaussian(200, 3)
    x, y, z = points.T
    motzkin = x**4 * y**2 + x**2 * y**4 - 3 * (x * y * z) ** 2 + z**6
    lifted = relaxation.lift(points)
    products = np.einsum("ni,nj->nij", lifted, lifted).reshape(len(points), -1)
    G = np.linalg.lstsq(products, -motzkin)[0].reshape(10, 10)
    found = relaxation.maximize(G, tol=1e-2)
    assert found.lower <= 0.0045964 + 1e-7 <= found.upper + 2e-7 < 0.0047


def test_tampering_fails():
    X = gaussian(300, 4)
    found = rcx.certify_moments(X)
    lowered = replace(found, bound=0.99 * found.bound)
    assert not lowered.verify(X)
    assert not lowered.verify()
    assert not lowered.proof.verify()
    assert not replace(lowered, form=0.9 * found.form).verify(X)
    assert not found.verify(1.1 * X)
    assert not found.verify(X[:, :3])


def test_the_proof_is_about_the_stated_polynomial_and_survives_a_file(tmp_path):
    X, points = gaussian(100, 3), gaussian(5, 3, seed=1)
    found = rcx.certify_moments(X)
    found.proof.save(tmp_path / "proof.json")
    loaded = sos.Certificate.load(tmp_path / "proof.json")
    moments = np.mean((points @ (X - X.mean(axis=0)).T) ** 4, axis=1)
    expected = found.bound * np.sum(points**2, axis=1) ** 2 - moments
    np.testing.assert_allclose(loaded.polynomial(points), expected)
    assert loaded.verify(exact=True)


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        (np.eye(3), {"degree": 3}, "even"),
        (np.eye(3), {"solver": "mosek"}, "solver"),
        (np.eye(3), {"center": [0, 0]}, "center"),
        (1e100 * np.eye(3), {}, "Rescale"),
        (np.eye(200), {}, "side 20,100"),
    ],
)
def test_bad_requests_name_their_cause(X, options, cause):
    with pytest.raises(ValueError, match=cause):
        rcx.certify_moments(X, **options)
