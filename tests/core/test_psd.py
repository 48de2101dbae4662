import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from robustcvx.core.psd import inverse_factor, psd_factor


@given(d=st.integers(1, 8), rank=st.integers(0, 8), scale=st.sampled_from([1e-100, 1, 1e100]))
def test_factors_rebuild_and_whiten_a_matrix_of_any_rank(d, rank, scale):
    root = np.random.default_rng(d).normal(size=(d, min(rank, d)))
    matrix = scale * root @ root.T
    factor, whitener = psd_factor(matrix, 1e-12), inverse_factor(matrix, 1e-12)
    assert factor.shape == whitener.shape == root.shape
    assert np.allclose(factor @ factor.T / scale, root @ root.T)
    assert np.allclose(whitener.T @ matrix @ whitener, np.eye(min(rank, d)))


def test_negative_eigenvalues_are_dropped():
    factor = psd_factor(np.array([[1.0, 2.0], [2.0, 1.0]]))  # eigenvalues 3 and -1
    assert np.allclose(factor @ factor.T, 1.5)
