"""Per-sample gradients of the usual losses, and data for them."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture
def squared():
    return lambda X, y: lambda w: X * (X @ w - y)[:, None]


@pytest.fixture
def logistic():
    return lambda X, y: lambda w: X * (-y * expit(-y * (X @ w)))[:, None]


@pytest.fixture
def data():
    """2,000 Gaussian rows with responses `y` and labels `signs`; `u` is a unit vector."""
    rng = np.random.default_rng(0)
    X, beta = rng.standard_normal((2000, 8)), np.array([2.0, -1, 1, 0, 0, 1, 0, -1])
    signs = np.where(rng.random(2000) < expit(X @ beta), 1.0, -1.0)
    y = X @ beta + rng.standard_normal(2000)
    return SimpleNamespace(X=X, beta=beta, y=y, signs=signs, u=np.ones(8) / 8**0.5, rng=rng)
