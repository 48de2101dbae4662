"""`sparse_mean` and the table of its methods."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from numpy.typing import ArrayLike

from robustcvx import drivers
from robustcvx.core.arrays import Seed
from robustcvx.core.estimate import Estimate
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.engine.problem import Assume
from robustcvx.estimators.mean import MEAN_METHODS
from robustcvx.estimators.sparse import driven
from robustcvx.estimators.sparse.auto import auto
from robustcvx.estimators.sparse.certificate import UncertifiedEstimate
from robustcvx.estimators.sparse.problem import SparseProblem
from robustcvx.solvers.sparse_vectors import truncated


def _then_truncated(dense_method: str) -> Callable[..., Estimate]:
    """The baseline that ignores sparsity until it keeps the k largest entries."""

    @wraps(MEAN_METHODS[dense_method])
    def method(problem: SparseProblem, **options: Any) -> Estimate:
        found = MEAN_METHODS[dense_method](problem.dense(), **options)
        return UncertifiedEstimate(truncated(found.value, problem.k), found.weights)

    method.__doc__ = f"The k largest entries of robust_mean(method={dense_method!r})."
    return method


_DRIVEN, _SEARCHED = Driven(driven.by_engine, auto), Driven(driven.by_local_search, auto)
# A method takes a SparseProblem, and its own options as keyword-only parameters.
SPARSE_MEAN_METHODS: dict[str, Callable[..., Estimate]] = {
    **_DRIVEN.methods(),
    "sparse_filter": _SEARCHED.by(drivers.universal_filter),
    "descent": _SEARCHED.by(drivers.descent),
    "dense": _then_truncated("auto"),
    "dense_filter": _then_truncated("filter"),
    "sample_mean": _then_truncated("sample_mean"),
    "coordinate_median": _then_truncated("coordinate_median"),
    "pruning": _then_truncated("pruning"),
    "ransac": _then_truncated("ransac"),
}


def sparse_mean(
    X: ArrayLike,
    eps: float,
    k: int,
    *,
    sigma: float | None = None,
    assume: Assume = "subgaussian",
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> Estimate:
    """Estimate a mean with at most k non-zeros, from about k²·log d rows in place of d (book 3.6).

    Args:
        X: One row a sample, shape (n, d). It is never changed.
        eps: An upper bound on the corrupted share, below 0.5.
        k: An upper bound on the mean's non-zeros.
        sigma: The inliers' standard deviation in each direction. If it is left out, each column
            may have its own units, and the k entries kept are the largest in those.
        assume: "subgaussian", or "bounded" if all you know is covariance ⪯ sigma² I.
        method: A name in `SPARSE_MEAN_METHODS`, or a driver of your own.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options.

    Returns:
        An `Estimate` whose value has shape (d,) and at most k non-zeros. Its certificate bounds
        the Euclidean error.

    Raises:
        InputError: The data or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((300, 500))
        >>> X[:, :3] += 1
        >>> X[:30, 3:6] += 8
        >>> result = sparse_mean(X, 0.1, k=3)
        >>> str(result.status), np.flatnonzero(result.value).tolist()
        ('certified', [0, 1, 2])
    """
    estimator = _DRIVEN.chosen(SPARSE_MEAN_METHODS, method, options)
    return estimator(SparseProblem.checked(X, eps, k, sigma, assume, rng), **options)
