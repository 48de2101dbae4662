"""Runs any driver and any relaxation on a task's rows, and certifies the weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.certificate import in_data_units
from robustcvx.core.estimate import Estimate, Status
from robustcvx.core.scaling import FAR, Frame
from robustcvx.drivers import universal_filter
from robustcvx.drivers.search import FarRowsNeededError, Search, Target
from robustcvx.estimators.engine.certify import certify
from robustcvx.estimators.engine.problem import MeanProblem, wide_budget
from robustcvx.estimators.engine.targets import inlier_target
from robustcvx.relaxations import Relaxation, Spectral

MAX_ROUNDS = 200
_FARTHEST = 1e6  # times the bulk's radius; a farther row would cost the others their digits

Result = TypeVar("Result", bound=Estimate)
TargetRule: TypeAlias = Callable[[MeanProblem, Relaxation, float], Target]


@dataclass(frozen=True, eq=False)
class Engine:
    """A driver, with what the caller asked of it.

    Attributes:
        driver: With its options bound.
        loses_inliers: Whether it removes inliers along with outliers, and so needs 2·eps.
        relaxation: The witness set, or None for the task's own.
        max_rounds: The most rounds, or None for the task's own limit.
        start: Weights to start from, one for each row that it will be given.
        indices: Those rows' numbers in X, if they aren't all of X.
        is_far: With `indices`, the rows of X that the task has dropped.
        last: The last master problem and its cuts, as `Estimate` names them.
    """

    driver: Callable[[Search], object] = universal_filter
    loses_inliers: bool = True
    relaxation: Relaxation | None = None
    max_rounds: int | None = None
    start: Array | None = None
    indices: Indices | None = None
    is_far: Mask | None = None
    last: dict[str, Any] = field(default_factory=dict)

    def among(self, chosen: Mask, *, others_are_far: bool = True) -> Self:
        """The engine for some of its rows. The others are dropped, or else only left untested."""
        indices = np.arange(len(chosen)) if self.indices is None else self.indices
        is_far = np.zeros(len(chosen), bool) if self.is_far is None else self.is_far.copy()
        is_far[indices[~chosen]] = others_are_far
        start = None if self.start is None or not self.start[chosen].any() else self.start[chosen]
        return replace(self, indices=indices[chosen], is_far=is_far, start=start)

    def inner(self, near: Mask) -> Self:
        """The engine for one step of a task's own loop, to which `max_rounds` applies instead."""
        return replace(self.among(near), max_rounds=None)

    def mean(self, problem: MeanProblem, target: TargetRule = inlier_target) -> Estimate:
        """The rows' robust mean, with its certificate."""
        return self.within_budget(
            lambda budget: self.mean_within(problem, budget, target),
            problem.eps,
            has_light_tails=problem.is_spherical,
        )

    def within_budget(
        self, run: Callable[[float], Result], eps: float, *, has_light_tails: bool
    ) -> Result:
        """`run` at each budget that it needs: the last result, with the history of them all.

        A driver that loses inliers may remove 2·eps. The others get eps, and get 2·eps in a
        second run only if that fails and the inliers' tails may be heavy.
        """
        if self.loses_inliers:
            return run(wide_budget(eps))
        first = run(eps)
        was_cut_short = first.status == Status.ROUND_LIMIT and self.max_rounds is not None
        if first.status == Status.CERTIFIED or has_light_tails or was_cut_short:
            return first
        second = run(wide_budget(eps))
        return replace(second, history=first.history + second.history)

    def mean_within(
        self, problem: MeanProblem, budget: float, target: TargetRule = inlier_target
    ) -> Estimate:
        """Centre and scale the rows, drop the very far ones, run the driver and certify."""
        frame, near = near_rows(problem)
        relaxation = self.relaxation or Spectral()
        goal = target(problem, relaxation, frame.unit)

        def search_on(near: Mask) -> Search:
            rows = frame.standardized(problem.X if near.all() else problem.X[near])
            settings = (problem.eps, budget, problem.rng)
            return self.search(rows, near, relaxation, goal, *settings, unit=frame.unit)

        try:
            search = search_on(near)
        except FarRowsNeededError as error:
            numbers = np.arange(len(near)) if self.indices is None else self.indices
            near |= np.isin(numbers, error.rows) & (frame.distances <= _FARTHEST * frame.radius)
            search = search_on(near)
        return certify_search(problem, search, near, unit=frame.unit, budget=budget)

    def search(
        self,
        rows: Array,
        near: Mask,
        relaxation: Relaxation,
        target: Target,
        eps: float,
        budget: float,
        rng: np.random.Generator,
        *,
        unit: float = 1.0,
        kind: type[Search] = Search,
    ) -> Search:
        """Run the driver on the near rows, which have been divided by `unit`."""
        own = self.among(near)
        assert own.indices is not None and own.is_far is not None
        limit, left = self.max_rounds or MAX_ROUNDS, budget_left(budget, near)
        start = None if own.start is None else own.start / own.start.max()
        search = kind(
            rows, relaxation, target, eps, left, rng, limit, start, own.indices, own.is_far
        )
        self.driver(search)
        if search.master is not None:
            scale = in_data_units(1.0, unit, relaxation.degree)
            with np.errstate(over="ignore", invalid="ignore"):
                cuts = tuple(replace(cut, scores=cut.scores * scale) for cut in search.cuts)
            self.last.update(master=search.master, cuts=cuts)
        return search


def certify_weights(problem: MeanProblem, weights: Array, budget: float) -> Estimate:
    """The spectral relaxation's verdict on weights that were found in another way."""
    engine = Engine(lambda search: search.check(weights[search.indices]), max_rounds=1)
    return engine.mean_within(problem, budget)


def near_rows(problem: MeanProblem) -> tuple[Frame, Mask]:
    """The data's frame, and which rows aren't so far out that they must be outliers."""
    frame = Frame.around(problem.X, problem.eps, least_unit=problem.sigma or 0.0)
    radius = math.sqrt(problem.X.shape[1]) if problem.sigma else frame.radius
    return frame, frame.distances <= FAR * radius


def budget_left(budget: float, near: Mask) -> float:
    """The share of the near rows that may still go, once the others have."""
    return max(0.0, 1 - (1 - budget) / float(near.mean()))


def rounds_of(search: Search, near: Mask) -> list[tuple[float, float]]:
    """Each round's value, and the share of all the rows that it removed."""
    return [(value, 1 - near.mean() * (1 - removed)) for value, removed in search.attempts]


def certify_search(problem: MeanProblem, search: Search, near: Mask, **details: Any) -> Estimate:
    """Certify the best weights of a search over the near rows. `details` go to `certify`."""
    weights = np.zeros(len(near))
    weights[near] = search.best.weights
    return certify(
        problem,
        replace(search.best, weights=weights),
        rounds_of(search, near),
        degree=search.relaxation.degree,
        norm=search.relaxation.norm(problem.X.shape[1]),
        failure=Status.ROUND_LIMIT if search.is_out_of_rounds else Status.ABOVE_THRESHOLD,
        **details,
    )
