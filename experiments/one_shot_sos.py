"""A robust mean from one sum-of-squares program, with a variable for each sample.

    python experiments/one_shot_sos.py

The unknowns wᵢ ∈ {0, 1} choose m = (1 - eps)n of the samples (book 6.6.2). Any such choice with a
small covariance has nearly the inliers' mean, and the proof of that has low degree, so it holds for
a pseudo-expectation too. The covariance is the mean of wᵢwⱼ(xᵢ - xⱼ)(xᵢ - xⱼ)ᵀ / 2, which is
quadratic in w. Its bound is an ordinary cvxpy constraint on E, beside the pseudo-expectation's own.

The matrix has side n + 1 at degree 2, and about n²/2 at degree 4. That is why the estimators use
pseudo-expectations over directions, and this stays an example.
"""

import cvxpy as cp
import numpy as np

from robustcvx import sos
from robustcvx.core.arrays import Array
from robustcvx.solvers import conic


def one_shot_mean(X: Array, eps: float) -> tuple[Array, Array]:
    """The pseudo-expected mean of the subset of least spread, and each row's chance to be in it."""
    n, d = X.shape
    kept = n - int(eps * n)
    w = sos.variables("w", n)
    E = sos.PseudoExpectation(w, degree=2, equalities=[*(w**2 - w), w.sum() - kept])

    mean = w @ X / kept
    second_moment = (X.T * w) @ X / kept
    covariance = second_moment - np.outer(mean, mean)

    spread = cp.Variable()
    bounded = E(covariance) << spread * np.eye(d)
    conic.solve_feasible(cp.Problem(cp.Minimize(spread), [*E.constraints, bounded]), tol=1e-6)
    return E.value(mean), E.value(w)


def main() -> None:
    X = np.random.default_rng(0).standard_normal((30, 2))
    X[:3] += 8
    estimate, chances = one_shot_mean(X, eps=0.1)
    target = X[3:].mean(axis=0)
    print(f"sample mean's distance from the inliers': {np.linalg.norm(X.mean(0) - target):.3f}")
    print(f"one-shot estimate's distance:             {np.linalg.norm(estimate - target):.3f}")
    print(f"largest chance of keeping an outlier:     {abs(chances[:3]).max():.3f}")


if __name__ == "__main__":
    main()
