"""`robust_fit`: the engine, for a task of the user's own."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_count, as_eps, as_generator, as_samples
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate, Status
from robustcvx.drivers.density.filter import density_filter
from robustcvx.estimators.columns import column_scales
from robustcvx.estimators.engine.alternation import alternate
from robustcvx.estimators.engine.certify import only_if_certified
from robustcvx.estimators.engine.methods import Driven, Method
from robustcvx.estimators.engine.problem import Assume, MeanProblem, checked_sigma
from robustcvx.estimators.engine.run import Engine, certify_weights

_SCALING_ROWS = 4095
_HUGE = 1e300
_SHRINKAGE = 0.9  # of the part that is fitted, after each failure
_MESSAGES = {
    Status.CERTIFIED: (
        "At these parameters the weighted rows spread no more than clean rows would. The error "
        "bound is on the distance from their weighted mean to the inliers' true mean."
    ),
    Status.UNCERTIFIED: (
        "Not certified: a certificate needs sigma, the inliers' deviation in the rows, and "
        "weights under which the rows spread no more than that in any direction."
    ),
    Status.ROUND_LIMIT: (
        "Not certified: the fit was still moving when the rounds ran out. Raise max_rounds."
    ),
}


@dataclass(frozen=True, eq=False)
class FitEstimate(Estimate):
    """An `Estimate` whose value is what `fit` returned at its weights."""

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        return _MESSAGES[self.status]


@dataclass(frozen=True, eq=False)
class _Task:
    fit: Callable[[Array], Any]
    rows: Callable[[Any], Any]
    n: int
    eps: float
    sigma: float | None
    assume: Assume
    rng: np.random.Generator

    def at(self, kept: Array) -> tuple[Any, Array]:
        """The parameters under these weights, and their rows."""
        with np.errstate(all="ignore"):
            parameters = self.fit(kept / kept.sum())
            rows = np.asarray(self.rows(parameters))
        if rows.ndim == 0 or len(rows) != self.n or rows.size == 0:
            raise InputError(
                f"rows(parameters) must have one row for each of the n = {self.n} samples; its "
                f"shape is {rows.shape}."
            )
        return parameters, rows.reshape(self.n, -1)

    def problem(self, rows: Array) -> MeanProblem:
        """The rows, checked. Those that overflow become huge."""
        if rows.dtype.kind == "f":
            overflows = ~np.isfinite(rows).all(axis=1, keepdims=True)
            rows = np.where(overflows, _HUGE, rows) if 0 < overflows.mean() <= self.eps else rows
        rows = as_samples(rows, "rows(parameters)")
        return MeanProblem(rows, self.eps, self.sigma, self.assume, self.rng)

    def to_test(self, kept: Array) -> MeanProblem:
        """With no sigma, each column is in its own robust unit."""
        problem = self.problem(self._computable_rows(kept))
        if self.sigma is not None:
            return problem
        origin, units = column_scales(problem.X, _SCALING_ROWS)
        with np.errstate(over="ignore"):
            rows = (problem.X - origin) / np.where(units > 0, units, 1)
        return replace(problem, X=rows.clip(-_HUGE, _HUGE))

    def _computable_rows(self, kept: Array) -> Array:
        """If huge samples make the fit singular or overflow, fit ever smaller random parts."""
        part, share = kept, 1.0
        while part.any():
            with suppress(np.linalg.LinAlgError):
                rows = self.at(part)[1]
                if rows.dtype.kind != "f" or np.isfinite(rows).all(1).mean() >= 1 - self.eps:
                    return rows
            share *= _SHRINKAGE
            part = kept * (self.rng.random(self.n) < share)
        return self.at(kept)[1]  # no part does better, so let the whole say what is wrong


def _run(task: _Task, engine: Engine) -> FitEstimate:
    start = np.ones(task.n) if engine.start is None else engine.start
    kept, history, is_settled = alternate(task.to_test, start, np.ones(task.n, bool), engine)
    parameters, rows = task.at(kept)
    problem = task.problem(rows)
    weights = kept / kept.sum()
    status, certificate = Status.UNCERTIFIED if is_settled else Status.ROUND_LIMIT, None
    if task.sigma is not None:
        judged = only_if_certified(certify_weights(problem, weights, problem.wide_budget))
        if judged.certificate and np.allclose(np.asarray(judged.weights), weights, 1e-9, 0):
            status, certificate = judged.status, judged.certificate
    return FitEstimate(parameters, weights, status, certificate, history)


_DRIVEN = Driven(_run)
FIT_METHODS = {"auto": _DRIVEN.by(density_filter), **_DRIVEN.methods()}


def robust_fit(
    fit: Callable[[Array], Any],
    rows: Callable[[Any], Any],
    n: int,
    eps: float,
    *,
    sigma: float | None = None,
    assume: Assume = "subgaussian",
    method: Method = "filter",
    rng: Seed = 0,
    **options: Any,
) -> FitEstimate:
    """Make any weighted fit robust to an `eps` share of the samples being anything.

    It fits, runs a driver on the rows at that fit, and fits again under the driver's weights,
    until they settle. With gradients as the rows this is Sever (book 7.4) under any driver.

    Args:
        fit: From weights, one a sample and summing to 1, to parameters of any type.
        rows: From parameters to the rows to test, shape (n, m). Choose rows whose mean over the
            inliers is known or zero at the right parameters, such as the losses' gradients.
        n: The number of samples.
        eps: An upper bound on the corrupted share, below 0.5.
        sigma: The inliers' standard deviation in each direction of those rows, if it is known.
        assume: As for `robust_mean`.
        method: "filter", "cutting_plane", "primal_dual", "descent", "auto" for the density filter,
            or a driver of your own.
        rng: A seed or a generator.
        **options: `relaxation`, `start`, `max_rounds` (the most fits, 20), and the driver's own.

    Returns:
        An `Estimate` whose value is the parameters. With sigma it may have a certificate, which
        `certificate.verify(rows(value))` checks.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> X = rng.standard_normal((2000, 3))
        >>> Y = X @ np.ones((3, 2)) + rng.standard_normal((2000, 2))
        >>> X[:200], Y[:200] = 3, -9
        >>> fit = lambda w: np.linalg.solve(X.T * w @ X, X.T * w @ Y)
        >>> gradients = lambda B: X[:, :, None] * (X @ B - Y)[:, None, :]
        >>> bool(np.abs(robust_fit(fit, gradients, len(X), 0.1).value - 1).max() < 0.1)
        True
    """
    estimator = _DRIVEN.chosen(FIT_METHODS, method, options)
    for name, function in {"fit": fit, "rows": rows}.items():
        if not callable(function):
            raise InputError(f"{name} must be a function; got {type(function).__name__}.")
    knowledge = (as_eps(eps), checked_sigma(sigma, assume), assume)
    return estimator(_Task(fit, rows, as_count(n, "n"), *knowledge, as_generator(rng)), **options)
