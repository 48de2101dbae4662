"""`robust_pca`: the leading axes of the inliers' covariance, from far fewer than d² rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Mask, Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Status
from robustcvx.core.moments import principal_axes, squared_norms, weighted_mean
from robustcvx.core.scaling import Frame
from robustcvx.core.univariate import count_at_most
from robustcvx.drivers.density.table import gross
from robustcvx.estimators.covariance.auto import clean_weights
from robustcvx.estimators.covariance.axes import PrincipalAxes
from robustcvx.estimators.covariance.problem import rough_medians
from robustcvx.estimators.covariance.top_axis import AxisCertificate, top_axis_weights
from robustcvx.estimators.engine.certify import refuted
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.engine.problem import MeanProblem, wide_budget
from robustcvx.estimators.engine.refutation import gaussian_refutation
from robustcvx.estimators.engine.run import Engine, budget_left
from robustcvx.estimators.mean import robust_mean
from robustcvx.relaxations.covariance import OuterProducts

_FAR = 1e4  # times the radius that holds all but an eps share of the rows
_ROUNDS = 8
_EXTRA_AXES = 8
_ROWS_PER_AXIS = 20
_ROWS_PER_COLUMN = 4  # with fewer, a single row off the axes can turn them
_RESOLUTION = 1e-6  # of the unit; narrower axes are rounding errors of the eigendecomposition


@dataclass(frozen=True, eq=False)
class PCAProblem(MeanProblem):
    """A `MeanProblem` that asks for k axes."""

    k: int


def auto(problem: PCAProblem) -> PrincipalAxes:
    """Clean the rows' coordinates on the top 2k + 8 axes as `robust_covariance` would, and repeat.

    Outliers that turn the leading axes must add variance, so they show among the leading axes.
    Only those few dimensions need the square of their number in rows. This is a heuristic.
    """
    X, eps, k, rng = problem.X, problem.eps, problem.k, problem.rng
    frame = Frame.around(X, eps, origin=rough_medians(X, eps))
    rows, alive = frame.clipped(X, _FAR * frame.radius), frame.distances <= _FAR * frame.radius

    def outliers_left() -> int:
        return count_at_most(eps, len(X)) - int(np.sum(~alive))

    alive[alive] = ~gross(frame.distances[alive], outliers_left())
    if len(X) < _ROWS_PER_COLUMN * X.shape[1]:
        alive[alive] = ~_far_from_the_axes(rows[alive], k, outliers_left())
    weights = alive.astype(float)
    width = max(k + 1, min(2 * k + _EXTRA_AXES, len(X) // _ROWS_PER_AXIS))
    for _ in range(_ROUNDS):
        if outliers_left() <= 0:
            break
        shares = alive / alive.sum()
        rows -= shares @ rows
        leading = (rows @ principal_axes(rows, shares)[1][:, :width])[alive]
        relaxation = OuterProducts(int(rng.integers(2**32)), _RESOLUTION)
        most = budget_left(wide_budget(eps), alive)
        weights[alive] = clean_weights(leading, outliers_left(), relaxation, rng, most)
        if weights[alive].all():
            break
        alive = weights > 0
    del rows  # before the next copy is made
    return _certified(problem, weights / weights.sum())


def by_engine(problem: PCAProblem, engine: Engine) -> PrincipalAxes:
    """Exercise 4.1: remove rows until the top axis's variance agrees with a robust estimate.

    The inliers then have nearly the top variance along it. This protects the first component only.
    """
    found = top_axis_weights(problem, engine)
    return replace(_certified(problem, np.asarray(found.weights)), history=found.history)


def sample_pca(problem: PCAProblem) -> PrincipalAxes:
    """The axes of the covariance of all the rows."""
    return _axes_under(problem.X, np.full(problem.n, 1 / problem.n), problem.k)


def spherical(problem: PCAProblem) -> PrincipalAxes:
    """The axes of the rows' unit vectors from their geometric median. The variances are theirs."""
    X, eps, k = problem.X, problem.eps, problem.k
    center = robust_mean(X, eps, method="geometric_median").value
    rows = Frame.around(X, eps, origin=center).clipped(X, radius=1.0)
    rows /= np.sqrt(np.maximum(squared_norms(rows), np.finfo(float).tiny))[:, None]
    variances, axes = _leading(rows, np.full(len(X), 1 / len(X)), k)
    total = float(squared_norms(rows).mean())
    return PrincipalAxes(axes, location=center, variances=variances, total_variance=total)


_DRIVEN = Driven(by_engine, auto)
PCA_METHODS: dict[str, Callable[..., PrincipalAxes]] = {
    **_DRIVEN.methods(),
    "sample_pca": sample_pca,
    "spherical": spherical,
}


def robust_pca(
    X: ArrayLike,
    eps: float,
    n_components: int,
    *,
    method: Method = "auto",
    rng: Seed = 0,
    **options: Any,
) -> PrincipalAxes:
    """Estimate the inliers' leading principal axes when an `eps` share of the rows may be anything.

    Args:
        X: One row a sample, shape (n, d), where d may exceed n. It is never changed.
        eps: An upper bound on the corrupted share, below 0.5.
        n_components: How many axes, at most d.
        method: A name in `PCA_METHODS`, or a driver of your own.
        rng: A seed or a generator. The default makes calls repeatable; None draws a fresh seed.
        **options: The method's own options.

    Returns:
        An `Estimate` whose value has shape (n_components, d). Its certificate is about the
        first axis.

    Example:
        >>> X = np.random.default_rng(0).standard_normal((1000, 4)) * [3, 1, 1, 1]
        >>> X[:100, 1] += 20
        >>> bool(robust_pca(X, 0.1, 1).value[0, 0] > 0.99)
        True
    """
    estimator = _DRIVEN.chosen(PCA_METHODS, method, options)
    samples, k = as_samples(X), as_count(n_components, "n_components")
    if k > samples.shape[1]:
        raise InputError(f"n_components may be at most the {samples.shape[1]} columns; got {k}.")
    problem = PCAProblem(samples, as_eps(eps), None, "subgaussian", as_generator(rng), k)
    return estimator(problem, **options)


def _far_from_the_axes(rows: Array, k: int, max_outliers: int) -> Mask:
    """At most `max_outliers` rows, far from the top k axes of the rows scaled to unit length."""
    if 2 * k >= min(rows.shape):
        return np.zeros(len(rows), dtype=bool)
    weights = 1 / (squared_norms(rows) + _RESOLUTION)
    axes = principal_axes(rows, weights / weights.sum())[1][:, :k]
    return gross(np.sqrt(squared_norms(rows - rows @ axes @ axes.T)), max_outliers)


def _certified(problem: PCAProblem, weights: Array) -> PrincipalAxes:
    found = _axes_under(problem.X, weights, problem.k)
    widest = math.sqrt(found.variances[0] * (1 - float(weights @ weights)))
    if not 1e-150 < widest < 1e150:  # the variance has overflowed or vanished
        return found
    certificate = AxisCertificate.of(problem.X, found.value[0], weights, widest, problem.eps)
    if certificate.value > certificate.threshold:
        return replace(found, status=Status.ABOVE_THRESHOLD, certificate=certificate)
    if certificate.error_bound == math.inf:
        return found
    if reason := gaussian_refutation(problem.X, weights, widest, problem.eps):
        unbounded = replace(certificate, error_bound=math.inf, is_refuted=True)
        advice = "If the inliers aren't Gaussian, the axes may be good, but have no error bound."
        return refuted(found, f"{reason} {advice}", unbounded)
    return replace(found, status=Status.CERTIFIED, certificate=certificate)


def _axes_under(X: Array, weights: Array, k: int) -> PrincipalAxes:
    mean = weighted_mean(X, weights)
    rows = X.compress(weights > 0, axis=0)
    rows -= mean
    unit = max(float(rows.max()), -float(rows.min())) or 1.0
    rows /= unit
    variances, axes = _leading(rows, weights[weights > 0], k)
    spreads = np.append(variances, weights[weights > 0] @ squared_norms(rows))
    with np.errstate(over="ignore"):
        spreads = spreads * unit * unit / (1 - float(weights @ weights) or 1)
    return PrincipalAxes(
        axes, weights, location=mean, variances=spreads[:-1], total_variance=float(spreads[-1])
    )


def _leading(rows: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """k variances and orthonormal axes, even past the rank, each with a positive peak."""
    variances, axes = principal_axes(rows, weights)
    missing = max(k - len(variances), 0)
    axes = np.linalg.qr(np.pad(axes[:, :k], ((0, 0), (0, missing))))[0].T
    peaks = np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)
    return np.pad(variances[:k], (0, missing)), axes * np.sign(peaks)
