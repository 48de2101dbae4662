"""Corrupted standard Gaussian data, built apart from the package's own generators."""

import numpy as np


def planted(kind, strength=0.0, *, n=4000, d=40, eps=0.1, seed=0):
    """Rows of N(0, I), of which the first eps share are outliers of this kind."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    directions = np.linalg.qr(rng.standard_normal((d, d)))[0]
    m = int(eps * n)
    if kind == "cluster":
        X[:m] += strength * directions[0]
    elif kind == "point":
        X[:m] = strength * directions[0]
    elif kind == "directions":
        X[:m] += strength * directions[np.arange(m) % min(10, d)]
    elif kind == "scales":
        X[:m] += np.geomspace(strength, strength * 1e4, m)[:, None] * directions[0]
    else:
        assert kind == "clean"
    return X


def top_eigenvalue(X, weights, center):
    Y = (X - center)[weights > 0]
    return np.linalg.eigvalsh((Y.T * weights[weights > 0]) @ Y)[-1]
