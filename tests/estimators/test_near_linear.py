"""The matrix-free filter: its storage forms, its memory, and its probabilistic certificate."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.core.lanczos import BLOCK, covariance_pairs, lanczos
from tests.planted import planted, top_eigenvalue


def near_linear(X, **options):
    return rcx.robust_mean(X, 0.1, method="near_linear", **options)


def sparse_rows(n=1500, d=250):
    """Identity covariance with a tenth of the cells filled, a full column, and outliers."""
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (n, d)) * (rng.random((n, d)) < 0.1) * 10**0.5
    X[:, -1] = 1e9 + rng.standard_normal(n)
    X[: n // 10 - 1, :4] += 8
    X[-1, 5] = 1e300
    return X


@given(d=st.integers(1, 300), rank=st.floats(0, 1), decay=st.floats(0, 3))
def test_lanczos_brackets_the_top_eigenvalue(d, rank, decay):
    spectrum = np.exp(-decay * np.arange(d) / d) * (np.arange(d) <= rank * d)
    pairs = lanczos(lambda vectors: spectrum[:, None] * vectors, d, seed=0, enough=np.inf)
    assert pairs.values[0] - 1e-9 <= 1 <= pairs.slack * pairs.values[0] + 1e-6 <= 1.12
    np.testing.assert_allclose(spectrum @ pairs.axes**2, pairs.values, atol=1e-8)


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_matrix, sp.coo_array])
def test_sparse_rows_give_the_dense_answer_and_verify(form):
    X = sparse_rows()
    dense, result = near_linear(X, sigma=1.0), near_linear(form(X), sigma=1.0)
    np.testing.assert_allclose(result.value, dense.value, rtol=0, atol=1e-5)
    assert np.linalg.norm(result.value - X[150:-1].mean(axis=0)) < 0.1
    certificate = pickle.loads(pickle.dumps(result.certificate))
    assert certificate.verify(form(X))
    assert certificate.verify(X)
    assert 1 <= certificate.value / top_eigenvalue(X, result.weights, result.value) <= 1.12


def test_a_tampered_certificate_fails():
    X = sp.csr_array(sparse_rows())
    certificate = near_linear(X, sigma=1.0).certificate
    assert certificate.failure_probability == 1e-9
    assert not replace(certificate, value=0.88 * certificate.value).verify(X)
    assert not replace(certificate, weights=certificate.weights[::-1]).verify(X)
    assert not certificate.verify(2 * X)


def test_a_sigma_too_small_is_refuted_by_a_true_bound():
    X = planted("clean", n=400, d=250)
    result = near_linear(X, sigma=0.5)
    assert result.status == "above_threshold"
    assert 1 <= result.certificate.value / top_eigenvalue(X, result.weights, result.value) <= 1.12


def test_a_float32_memory_map_is_never_loaded(tmp_path):
    X = np.random.default_rng(0).standard_normal((2000, 3000), dtype=np.float32)
    X[:200, 0] += 55
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    result = near_linear(mapped, sigma=1.0)
    assert result.certificate.verify(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert np.linalg.norm(result.value - X[200:].mean(axis=0)) < 0.1


def test_a_sparse_matrix_too_large_to_densify():
    X = sp.eye_array(4000, format="csr")
    np.testing.assert_allclose(near_linear(X, sigma=1.0).value, 1 / 4000)
    with pytest.raises(rcx.TooLargeError, match="near_linear"):
        rcx.robust_mean(X, 0.1, method="filter")


def test_other_methods_densify_a_small_sparse_matrix():
    assert rcx.robust_mean(sp.eye_array(4), 0, method="sample_mean").value.tolist() == [0.25] * 4


@pytest.mark.parametrize(("cell", "cause"), [(np.nan, "rows 2"), (1j, "real numbers")])
def test_bad_sparse_cells_are_named(cell, cause):
    with pytest.raises(rcx.InputError, match=cause):
        near_linear(sp.csr_array(np.array([[0, 0], [1, 2], [0, cell]])))


@pytest.mark.parametrize("sigma", [1.0, None])
def test_many_directions_take_few_rounds(sigma):
    X = planted("clean", n=3000, d=300)
    X[:300] = 60 * np.eye(300)[np.arange(300) % 100]
    result = near_linear(X, sigma=sigma)
    assert np.linalg.norm(result.value - X[300:].mean(axis=0)) < 0.1  # the sample mean's is 0.6
    assert len(result.history) <= 12


def test_outliers_cannot_hide_from_the_starts_that_the_seed_gives(monkeypatch):
    starts, real = [], covariance_pairs

    def recorded(rows, weights, seed, **more):
        starts.append(np.random.default_rng(seed).standard_normal((600, BLOCK)))
        return real(rows, weights, seed, **more)

    monkeypatch.setattr("robustcvx.drivers.sketched.covariance_pairs", recorded)
    X = np.random.default_rng(1).standard_normal((2000, 600))
    near_linear(X, sigma=1.0)
    hidden = np.linalg.svd(np.hstack(starts))[0][:, -1]
    X -= np.outer(X @ hidden, hidden)
    X[:200] = 9 * hidden + X[200:].mean(axis=0)  # so that it is an exact eigenvector
    result = near_linear(X, sigma=1.0)
    assert top_eigenvalue(X, result.weights, result.value) <= result.certificate.value
    uniform = np.full(len(X), 1 / len(X))
    assert not replace(result.certificate, weights=uniform, mean=X.mean(axis=0)).verify(X)
