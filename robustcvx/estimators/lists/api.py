"""`list_decode` and the table of its methods."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_generator, as_samples, chosen_method
from robustcvx.estimators.engine.problem import Assume, checked_sigma
from robustcvx.estimators.lists.auto import auto
from robustcvx.estimators.lists.multifilter import multifilter
from robustcvx.estimators.lists.pairs import pair_sos, pair_variance
from robustcvx.estimators.lists.problem import ListProblem, as_alpha, require_few
from robustcvx.estimators.lists.result import ListEstimate, listed
from robustcvx.estimators.lists.sift import sift

# A method takes a ListProblem and its own keyword-only options, and returns one row a candidate.
LIST_METHODS: dict[str, Callable[..., Array]] = {
    "auto": auto,
    "multifilter": multifilter,
    "sift": sift,
    "pair_variance": pair_variance,
    "pair_sos": pair_sos,
}


def list_decode(
    X: ArrayLike,
    alpha: float,
    *,
    sigma: float | None = None,
    assume: Assume = "subgaussian",
    method: str = "auto",
    rng: Seed = 0,
    **options: Any,
) -> ListEstimate:
    """List at most 2/alpha means, one near the inliers', when only an `alpha` share are inliers.

    The other rows may be 1/alpha - 1 copies of the inliers, so no single answer can do (book 5.1).

    Args:
        X: One row a sample, shape (n, d). It is never changed.
        alpha: A lower bound on the inliers' share.
        sigma: The inliers' standard deviation in each direction. Only "auto" does without it.
        assume: "subgaussian", or "bounded" if all you know is covariance ⪯ sigma² I.
        method: A name in `LIST_METHODS`.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options, which its docstring lists.

    Returns:
        A `ListEstimate` whose value has shape (m, d).

    Raises:
        InputError: The data or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((2000, 10))
        >>> X[:, 0] += 20 * (np.arange(2000) % 4)
        >>> result = list_decode(X, 0.25, sigma=1.0)
        >>> str(result.status), sorted(round(x) for x in result.value[:, 0])
        ('certified', [0, 20, 40, 60])
    """
    estimator = chosen_method(LIST_METHODS, method, options)
    scale = checked_sigma(sigma, assume)
    problem = ListProblem(as_samples(X), as_alpha(alpha), scale, assume, as_generator(rng))
    require_few(min(1 / problem.alpha, len(problem.X)), f"alpha={problem.alpha:g}")
    return listed(problem, estimator(problem, **options))
