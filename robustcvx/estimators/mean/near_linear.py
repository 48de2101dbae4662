"""The filter in near-linear time, on data that is only ever multiplied by thin matrices."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import as_count
from robustcvx.core.estimate import Estimate
from robustcvx.core.lanczos import (
    LanczosCertificate,
    RitzPairs,
    covariance_pairs,
    lanczos_bound,
    mean_about_heaviest,
    seed_from,
)
from robustcvx.core.scaling import Frame
from robustcvx.core.streamed import StreamedRows, median_row
from robustcvx.drivers import Search, Violation, run_filter
from robustcvx.drivers.filter import Rule, down_weighting
from robustcvx.drivers.search import Attempt
from robustcvx.estimators.engine.problem import MeanProblem
from robustcvx.estimators.engine.run import FAR, MAX_ROUNDS, budget_left, conclude
from robustcvx.estimators.engine.targets import inlier_target
from robustcvx.relaxations import Separation, Spectral

_MAX_REPEATS = 20
_CLEAR = 1.3  # times the target; nearer calls are left to a fresh sketch


def near_linear(
    problem: MeanProblem, *, removal: str = "weighted", max_rounds: int = MAX_ROUNDS
) -> Estimate:
    """Filter along random directions drawn from the top of the spectrum (book 3.3).

    A round costs O(log d) passes over X, which may be sparse or memory-mapped and is never copied.
    Beside it there are O(n + d log d) numbers in memory.

    The book filters along Σ^(log d) g for one Gaussian g. We start from sixteen, and take the best
    polynomial in Σ in place of the power (block Lanczos). Random mixtures see outliers in any
    number of directions at once, so the rounds stay few. The certificate's value bounds the top
    eigenvalue except with probability 1e-9 a round, and is up to 11% above it, as is the threshold.

    Args:
        removal: As for the universal filter.
        max_rounds: The most Lanczos runs to make.
    """
    rounds = as_count(max_rounds, "max_rounds")
    data, near = _near_rows(problem)
    search = _SketchedSearch(
        rows=np.empty((len(data.indices), 0)),
        relaxation=Spectral(),
        target=inlier_target(problem, Spectral(), data.unit),
        eps=problem.eps,
        budget=budget_left(problem.wide_budget, near),
        rng=problem.rng,
        max_rounds=rounds,
        data=data,
        data_seed=seed_from(problem.X),
    )
    rule = down_weighting(removal, problem.rng, tail=lambda kept: problem.eps)
    run_filter(search, partial(_exhaust_sketch, search, rule))
    best = search.best
    if best.value > best.target:  # its Lanczos run may have been cut short
        pairs = covariance_pairs(data, best.weights, search.unforeseen_seed())
        value, target = pairs.slack * float(pairs.values[0]), pairs.slack * best.target
        search.best = Attempt(best.weights, value, target, lanczos_bound)

    weights = np.zeros(len(near))
    weights[near] = best.weights
    _, mean = mean_about_heaviest(problem.X, weights, data.unit)
    details = {"unit": data.unit, "budget": problem.wide_budget, "kind": LanczosCertificate}
    return conclude(problem, search, near, mean=mean, **details)


@dataclass(eq=False, kw_only=True)
class _SketchedSearch(Search):
    """A search whose `rows` are the data's projections on each round's Ritz vectors."""

    data: StreamedRows
    data_seed: int
    # Lanczos may stop once it is clearly above this.
    last_target: float = 0.0

    def unforeseen_seed(self) -> int:
        """Outliers can be made orthogonal to any start that is known before the data."""
        return self.data_seed + int(self.rng.integers(2**63))

    def ask_oracle(self, weights: Array) -> tuple[Separation, float]:
        """Any start may show a violation, but only a full run from an unforeseen one may pass.

        The first start doesn't depend on the data, so that units and storage change no removal.
        """
        pairs = covariance_pairs(
            self.data, weights, int(self.rng.integers(2**63)), 1.1 * self.last_target
        )
        value, target = self._sketch(pairs, weights)
        if value <= target:
            pairs = covariance_pairs(self.data, weights, self.unforeseen_seed())
            value, target = self._sketch(pairs, weights)
        slack = pairs.slack if value <= target else 1.0
        return Separation(slack * value, lambda rows: rows.T**2, lanczos_bound), slack * target

    def _sketch(self, pairs: RitzPairs, weights: Array) -> tuple[float, float]:
        """Project the data on these vectors, and return the top value and its target."""
        sketch = self.data.project(pairs.axes)
        self.last_target = target = self.target(sketch - weights @ sketch, weights)
        self.rows = sketch[:, : max(np.count_nonzero(pairs.values > target), 1)]
        return float(pairs.values[0]), target


def _exhaust_sketch(
    search: Search, rule: Rule, violation: Violation, kept: Array
) -> Iterator[Array]:
    """Repeat a rule while the sketch still shows a clear violation, which costs no pass over X."""
    for _ in range(_MAX_REPEATS):
        for filtered in rule(violation, kept):
            yield (kept := filtered)
        weights = kept / kept.sum()
        found, target = Search.ask_oracle(search, weights)
        if found.value <= _CLEAR * max(target, violation.target):
            return
        violation = replace(violation, weights=weights, cuts=found.cuts)


def _near_rows(problem: MeanProblem) -> tuple[StreamedRows, Mask]:
    """The rows that aren't very far out, centred and scaled, and which of X's rows they are."""
    n, d = problem.X.shape
    # Outliers would have to be six standard deviations over their share to be half this sample.
    size = min(max(math.ceil((3 / (0.5 - problem.eps)) ** 2), 101), n)
    origin = median_row(problem.X, np.sort(problem.rng.choice(n, size, replace=False)))
    distances = StreamedRows(problem.X, np.arange(n), origin).lengths()
    typical = (problem.sigma or 0.0) * math.sqrt(d)
    frame = Frame.around(distances[:, None], problem.eps, origin=np.zeros(1), least_unit=typical)
    near = frame.distances <= FAR * (1 if problem.sigma else frame.radius)
    return StreamedRows(problem.X, np.flatnonzero(near), origin, frame.unit), near
