"""`robust_mean` and the table of its methods."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from robustcvx.core.arrays import Seed
from robustcvx.core.checks import (
    as_eps,
    as_generator,
    as_samples,
    as_stored_samples,
    require_known,
)
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate
from robustcvx.core.streamed import must_stream
from robustcvx.drivers import primal_dual
from robustcvx.estimators.engine.certify import projected, unless_refuted
from robustcvx.estimators.engine.methods import Method
from robustcvx.estimators.engine.problem import Assume, MeanProblem, checked_sigma
from robustcvx.estimators.mean import (
    baselines,
    classical,
    filters,
    one_sided,
    small_dimension,
    univariate,
)
from robustcvx.estimators.mean.dimension_halving import dimension_halving
from robustcvx.estimators.mean.known_covariance import with_covariance
from robustcvx.estimators.mean.median_of_means import median_of_means
from robustcvx.estimators.mean.near_linear import near_linear
from robustcvx.estimators.mean.one_shot import one_shot_sos
from robustcvx.relaxations import Spectral

# A method takes a MeanProblem, and its own options as keyword-only parameters.
MEAN_METHODS: dict[str, Callable[..., Estimate]] = {
    **filters.DRIVEN.methods(),
    "tail_filter": filters.tail_filter,
    "adaptive_filter": filters.adaptive_filter,
    "quantum_entropy": filters.quantum_entropy,
    "near_linear": near_linear,
    "dimension_halving": dimension_halving,
    "additive": one_sided.additive,
    "subtractive": one_sided.subtractive,
    "median_of_means": median_of_means,
    "one_shot_sos": one_shot_sos,
    "median": univariate.median,
    "trimmed_mean": univariate.trimmed_mean,
    "tukey_median": small_dimension.tukey_median,
    "directional_median": small_dimension.directional_median,
    "tournament": small_dimension.tournament,
    "sample_mean": baselines.sample_mean,
    "coordinate_median": baselines.coordinate_median,
    "geometric_median": baselines.geometric_median,
    "pruning": baselines.pruning,
    "ransac": classical.ransac,
    "min_cov_det": classical.min_cov_det,
}
STREAMING_METHODS = {"near_linear", "primal_dual"}
STREAMED_SIDE = 1000  # with more rows and columns than this, primal_dual forms no d × d matrix
UNSTATED_EPS = 0.45  # what a certificate allows for when the caller gives no eps


def robust_mean(
    X: ArrayLike,
    eps: float | None = None,
    *,
    sigma: float | None = None,
    covariance: ArrayLike | None = None,
    assume: Assume = "subgaussian",
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> Estimate:
    """Estimate the inliers' mean when up to an `eps` share of the rows may be anything.

    Args:
        X: One row a sample, shape (n, d). It is never changed. A SciPy sparse matrix or a memory
            map stays so under method="near_linear" and, if it is large, "primal_dual". The others
            read it into a dense array.
        eps: An upper bound on the corrupted share, below 0.5. Only method="adaptive_filter"
            does without it.
        sigma: The inliers' standard deviation in each direction. Leave it out if their
            covariance is unknown.
        covariance: In place of sigma, their known covariance: shape (d, d), or d variances.
        assume: "subgaussian" (tails no heavier than a Gaussian's), or "bounded" if all you know is
            covariance ⪯ sigma² I, or ⪯ `covariance`.
        method: A name in `MEAN_METHODS`, or a driver of your own: a function of a `Search`.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options, which its docstring lists.

    Returns:
        An `Estimate` whose value has shape (d,).

    Raises:
        InputError: The data or an option is invalid.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).standard_normal((2000, 10))
        >>> X[:200] += 5
        >>> result = robust_mean(X, 0.1)
        >>> str(result.status), bool(np.linalg.norm(result.value) < 0.15)
        ('certified', True)
    """
    chosen = filters.DRIVEN.chosen(MEAN_METHODS, method, options)

    def estimator(problem: MeanProblem) -> Estimate:
        return unless_refuted(problem, chosen(problem, **options))

    method = "your driver" if callable(method) else method
    if eps is None and method != "adaptive_filter":
        raise InputError(
            f"method={method!r} needs eps, an upper bound on the corrupted share. If you know "
            f"sigma instead, method='adaptive_filter' needs no eps."
        )
    if sigma is not None and covariance is not None:
        raise InputError("Give sigma or covariance, not both.")
    samples = (
        as_stored_samples(X)
        if method in STREAMING_METHODS and covariance is None
        else as_samples(X)
    )
    if method == "primal_dual":
        relaxation = options.get("relaxation")
        is_large = must_stream(samples) or min(samples.shape) > STREAMED_SIDE
        if is_large and (relaxation is None or type(relaxation) is Spectral):
            chosen = filters.STREAMED.by(primal_dual)
        else:
            samples = as_samples(samples)
    problem = MeanProblem(
        X=samples,
        eps=UNSTATED_EPS if eps is None else as_eps(eps),
        sigma=checked_sigma(sigma if covariance is None else 1.0, assume),
        assume=assume,
        rng=as_generator(rng),
    )
    found = (
        estimator(problem)
        if covariance is None
        else with_covariance(estimator, problem, covariance)
    )
    return projected(found, options.get("relaxation"))


def require_mean_method(method: Method) -> None:
    """Raise unless it is a name in `MEAN_METHODS`, or a driver."""
    if not callable(method):
        require_known("mean_method", [method], MEAN_METHODS)


def first_step(method: Method) -> str:
    """The method by which a reduction standardises. It needs weights, which `method` may lack."""
    return "auto" if method == "auto" else "filter"
