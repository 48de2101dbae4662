from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from robustcvx import InputError
from robustcvx.datasets import MODELS
from robustcvx.estimators.diagnostics import error_floor, stability


def by_brute_force(X, eps):
    """Definition 2.1 about zero, over every subset that is large enough."""
    n, d = X.shape
    sizes = [size for size in range(1, n + 1) if size >= (1 - eps) * n - 1e-9]
    subsets = [X[list(rows)] for size in sizes for rows in combinations(range(n), size)]
    mean = max(np.linalg.norm(S.mean(axis=0)) for S in subsets)
    gap = max(np.linalg.norm(S.T @ S / len(S) - np.eye(d), 2) for S in subsets)
    return mean, np.sqrt(eps * gap), max(mean, np.sqrt(eps * gap), eps)


@given(
    n=st.integers(1, 9),
    d=st.integers(1, 5),
    eps=st.sampled_from([0.05, 0.2, 0.25, 0.45]),
    scale=st.sampled_from([0, 0.3, 1, 5]),
    seed=st.integers(0, 2**32),
)
def test_the_bounds_bracket_brute_force(n, d, eps, scale, seed):
    X = scale * np.random.default_rng(seed).standard_t(4, (n, d))
    found = stability(X, eps, center=np.zeros(d))
    bounds = (found.mean, found.variance, found.delta)
    for (lower, upper), exact in zip(bounds, by_brute_force(X, eps), strict=True):
        assert lower - 1e-7 <= exact <= upper + 1e-7


@pytest.mark.parametrize("seed", range(5))
def test_the_search_comes_close_to_brute_force(seed):
    X = np.random.default_rng(seed).standard_normal((12, 3))
    found = stability(X, 0.25, center=np.zeros(3))
    lower = [found.mean.lower, found.variance.lower, found.delta.lower]
    assert lower == pytest.approx(by_brute_force(X, 0.25), rel=0.05)


def test_a_large_gaussian_sample_has_the_truncated_normals_figures():
    found = stability(np.random.default_rng(0).standard_normal((40_000, 2)), 0.1)
    one_tail, both = stats.norm.ppf([0.9, 0.95])
    assert found.mean.lower == pytest.approx(stats.norm.pdf(one_tail) / 0.9, rel=0.03)
    lost = 1 - stats.truncnorm(-both, both).var()
    assert found.variance.lower == pytest.approx(np.sqrt(0.1 * lost), rel=0.03)
    assert found.delta.upper == pytest.approx(1 / 3, rel=0.03)


def test_stability_ignores_units_and_survives_a_huge_row():
    X = np.random.default_rng(0).standard_normal((200, 3))
    expected = stability(X, 0.1).delta
    assert stability(1e-8 * X, 0.1, sigma=1e-8).delta == pytest.approx(expected)
    assert stability(X + 1e9, 0.1).delta == pytest.approx(expected, rel=1e-4)
    X[0] = [1e300, 0, 0]
    huge = stability(X, 0.1, center=np.zeros(3)).variance
    assert huge == pytest.approx([1e300 * np.sqrt(0.1 / 180)] * 2)


@pytest.mark.parametrize("eps", [0.01, 0.1, 0.45])
@pytest.mark.parametrize("model", MODELS)
def test_at_the_floor_two_gaussians_can_just_be_made_identical(model, eps):
    floor = error_floor(eps, contamination=model, sigma=2)
    t = np.linspace(-30, 30, 60_001)
    pair = stats.norm.pdf(t, [[-floor], [floor]], 2)
    if not MODELS[model].removes:  # the common law lies above 1 - eps times each
        needed = 1 - 1 / integrate.trapezoid(pair.max(axis=0), t)
    elif not MODELS[model].adds:  # 1 - eps times it lies below each
        needed = 1 - integrate.trapezoid(pair.min(axis=0), t)
    else:
        needed = integrate.trapezoid(np.abs(pair.mean(axis=0) - pair[0]), t) / 2
    assert needed == pytest.approx(eps, abs=1e-5)


def test_the_bounded_floor_is_attained_by_a_law_of_unit_variance():
    # Adding the mirror image of its spike makes this law symmetric, with a tenth of outliers.
    floor = error_floor(0.1, family="bounded")
    law = stats.rv_discrete(values=([0, 9 * floor], [8 / 9, 1 / 9]))
    assert (law.mean(), law.var()) == pytest.approx((floor, 1))


def test_mistakes_are_named():
    with pytest.raises(InputError, match="eps above 0"):
        stability([[1.0]], 0)
    with pytest.raises(InputError, match="center must have shape"):
        stability([[1.0]], 0.1, center=[0, 0])
    with pytest.raises(InputError, match="Did you mean 'huber'"):
        error_floor(0.1, contamination="Huber")
