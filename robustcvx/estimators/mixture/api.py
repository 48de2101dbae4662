"""`cluster_mixture` and the table of its methods."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from robustcvx.core.arrays import Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_samples, chosen_method
from robustcvx.core.errors import InputError
from robustcvx.estimators.engine.problem import Assume, checked_sigma
from robustcvx.estimators.lists import require_few
from robustcvx.estimators.mixture.auto import auto
from robustcvx.estimators.mixture.baselines import em, k_means
from robustcvx.estimators.mixture.named import list_decoding, pair_filter
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem
from robustcvx.estimators.mixture.pseudo_expectation import pseudo_expectation

# A method takes a MixtureProblem, and its own options as keyword-only parameters.
MIXTURE_METHODS: dict[str, Callable[..., MixtureEstimate]] = {
    "auto": auto,
    "list_decoding": list_decoding,
    "pair_filter": pair_filter,
    "pseudo_expectation": pseudo_expectation,
    "k_means": k_means,
    "em": em,
}


def cluster_mixture(
    X: ArrayLike,
    n_clusters: int,
    eps: float = 0.0,
    *,
    sigma: float | None = None,
    assume: Assume = "subgaussian",
    method: str = "auto",
    rng: Seed = 0,
    **options: Any,
) -> MixtureEstimate:
    """Find the means of a mixture's separated components, and label each row with its component.

    By default the components may have any sizes and, for up to 20 of them in 50 columns, any
    covariances, if they barely overlap.

    Args:
        X: One row a sample, shape (n, d). It is never changed.
        n_clusters: The number of components.
        eps: An upper bound on the share of rows that belong to none, below 0.5.
        sigma: Each component's standard deviation in each direction, if they share a known one.
        assume: "subgaussian", or "bounded" if all you know is covariance ⪯ sigma² I.
        method: A name in `MIXTURE_METHODS`.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options, which its docstring lists.

    Returns:
        A `MixtureEstimate` whose value has shape (n_clusters, d).

    Raises:
        InputError: The data or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((1000, 5))
        >>> X[:300] += 10
        >>> X[-5:] = 1e300
        >>> result = cluster_mixture(X, 2, eps=0.01)
        >>> [round(x) for x in result.value[:, 0]], np.bincount(result.labels[:-5]).tolist()
        ([0, 10], [695, 300])
    """
    estimator = chosen_method(MIXTURE_METHODS, method, options)
    scale, samples = checked_sigma(sigma, assume), as_samples(X)
    k, share = as_count(n_clusters, "n_clusters"), as_eps(eps)
    if k > len(samples):
        raise InputError(f"n_clusters={k} needs at least as many rows; X has {len(samples)}.")
    require_few(k, "n_clusters")
    problem = MixtureProblem(samples, (1 - share) / k, scale, assume, as_generator(rng), k, share)
    return estimator(problem, **options)
