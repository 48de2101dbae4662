"""The glue that makes a mean estimator of any relaxation and any driver."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_count
from robustcvx.core.errors import InputError
from robustcvx.core.estimate import Estimate, Status
from robustcvx.core.scaling import Frame
from robustcvx.drivers.search import Search, Target
from robustcvx.estimators.mean.certify import certify
from robustcvx.estimators.mean.problem import MeanProblem
from robustcvx.estimators.mean.targets import inlier_target
from robustcvx.relaxations import Relaxation, Spectral

MAX_ROUNDS = 200
FAR = 10  # times the radius that holds all but an eps share of the rows


def driven_by(
    driver: Callable[..., None], *, loses_inliers: bool = False
) -> Callable[..., Estimate]:
    """The mean method that runs a driver. It takes the driver's options, and two more.

    Those are `relaxation` (the witness set, spectral by default) and `max_rounds`.
    """

    def method(
        problem: MeanProblem,
        *,
        relaxation: Relaxation | None = None,
        max_rounds: int = MAX_ROUNDS,
        **options: Any,
    ) -> Estimate:
        if not isinstance(relaxation, Relaxation | None):
            raise InputError(
                f"relaxation must be a robustcvx Relaxation; got {relaxation!r}. Put "
                f"@robustcvx.Relaxation on a function, and pass a subclass's instance."
            )
        run = partial(
            run_driver,
            problem,
            partial(driver, **options),
            relaxation or Spectral(),
            max_rounds=as_count(max_rounds, "max_rounds"),
        )
        return run_within_budget(problem, run, loses_inliers=loses_inliers)

    shared = list(inspect.signature(method).parameters.values())[:-1]
    own = list(inspect.signature(driver).parameters.values())[1:]
    vars(method)["__signature__"] = inspect.Signature(shared + own)
    method.__doc__ = driver.__doc__
    return method


def run_within_budget(
    problem: MeanProblem, run: Callable[[float], Estimate], *, loses_inliers: bool
) -> Estimate:
    """`run` at each budget that it needs: the last result, with the history of them all.

    A driver that `loses_inliers` along with outliers may remove 2·eps. The others get eps, and get
    2·eps in a second run only if that fails and the inliers' tails may be heavy.
    """
    if loses_inliers:
        return run(problem.wide_budget)
    first = run(problem.eps)
    if first.status != Status.ABOVE_THRESHOLD or problem.is_spherical:
        return first
    second = run(problem.wide_budget)
    return replace(second, history=first.history + second.history)


def run_driver(
    problem: MeanProblem,
    driver: Callable[[Search], object],
    relaxation: Relaxation,
    budget: float,
    *,
    max_rounds: int = MAX_ROUNDS,
    start: Array | None = None,
    target: Callable[[MeanProblem, Relaxation, float], Target] = inlier_target,
) -> Estimate:
    """Centre and scale the data, drop its very far rows, run the driver and certify its weights."""
    frame, near = near_rows(problem)
    search = Search(
        rows=frame.standardized(problem.X if near.all() else problem.X[near]),
        relaxation=relaxation,
        target=target(problem, relaxation, frame.unit),
        eps=problem.eps,
        budget=budget_left(budget, near),
        rng=problem.rng,
        max_rounds=max_rounds,
        start=None if start is None else start[near],
    )
    driver(search)
    return conclude(problem, search, near, unit=frame.unit, budget=budget)


def near_rows(problem: MeanProblem) -> tuple[Frame, Mask]:
    """The data's frame, and which rows aren't so far out that they must be outliers."""
    frame = Frame.around(problem.X, problem.eps, least_unit=problem.sigma or 0.0)
    radius = math.sqrt(problem.X.shape[1]) if problem.sigma else frame.radius
    return frame, frame.distances <= FAR * radius


def budget_left(budget: float, near: Mask) -> float:
    """The share of the near rows that may still go, once the others have."""
    return max(0.0, 1 - (1 - budget) / float(near.mean()))


def conclude(problem: MeanProblem, search: Search, near: Mask, **details: Any) -> Estimate:
    """Certify the best weights of a search over the near rows. `details` go to `certify`."""
    weights, near_share = np.zeros(len(near)), float(near.mean())
    weights[near] = search.best.weights
    return certify(
        problem,
        replace(search.best, weights=weights),
        [(value, 1 - near_share * (1 - removed)) for value, removed in search.attempts],
        degree=search.relaxation.degree,
        norm=search.relaxation.norm(problem.X.shape[1]),
        failure=Status.ROUND_LIMIT if search.is_out_of_rounds else Status.ABOVE_THRESHOLD,
        **details,
    )
