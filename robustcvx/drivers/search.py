"""The part that all drivers share: ask the oracle, keep the best weights, know when to stop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices, Mask
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.certificate import Proof
from robustcvx.core.errors import InfeasibleError
from robustcvx.core.estimate import Cut
from robustcvx.core.moments import WeightedRows, row_blocks, subsample
from robustcvx.core.univariate import weighted_quantile
from robustcvx.relaxations import Cuts, Relaxation, Separation

# The value that inliers alone would show, which may be estimated from the weighted rows.
Target: TypeAlias = Callable[[WeightedRows], float]

_PATIENCE = 8  # rounds in which the best value must fall by a thousandth
_MAX_CENTERING_STEPS, _CENTERING_ROWS = 20, 20_000


class FarRowsNeededError(InfeasibleError):
    """The constraints keep rows that were dropped as very far. The engine may put them back."""

    def __init__(self, rows: Indices) -> None:
        super().__init__(rows)
        self.rows = rows

    def __str__(self) -> str:
        return (
            f"The constraints can't be met: they keep rows {self.rows[:10].tolist()}, which are "
            f"too far from the others to compute with."
        )


@dataclass(frozen=True, eq=False)
class Attempt:
    """Weights, with the oracle's verdict on them."""

    weights: Array
    value: float
    target: float
    proof: Proof


@dataclass(frozen=True, eq=False)
class Violation:
    """Witnesses that show too much spread under some weights.

    Attributes:
        cuts: The witnesses, worst first.
        target: The value that each must come down to.
        factors: See `Separation`.
    """

    rows: Array
    weights: Array
    cuts: Cuts
    target: float
    factors: Callable[[], Sequence[Array]] = list

    @cached_property
    def center(self) -> Array:
        """A Huber mean of the weighted rows, in the distance that these witnesses measure.

        The book scores about the weighted mean, which outliers drag toward themselves. Scores about
        a median-like centre (its exercise 2.12) are no smaller on average, so a cut still
        separates, and they keep telling inliers from outliers as eps nears 1/2.
        """
        chosen = subsample(len(self.rows), _CENTERING_ROWS)
        some = replace(self, rows=self.rows[chosen]) if len(chosen) < len(self.rows) else self
        center, loss, weights = self.weights @ self.rows, np.inf, self.weights[chosen]
        for _ in range(_MAX_CENTERING_STEPS):
            distances = np.sqrt(np.maximum(some.scores_about(center).sum(axis=0), 0))
            knee = weighted_quantile(distances, weights, 0.3)
            loss, previous = weights @ distances, loss
            if knee == 0 or loss > 0.9995 * previous:
                break
            pulls = weights / np.maximum(distances, knee)
            center = pulls @ some.rows / pulls.sum()
        return np.asarray(center)

    def scores_about(self, center: Array) -> Array:
        """Each witness's score of each row, shape (k, n), with no centred copy of the rows."""
        return np.hstack(
            [self.cuts(self.rows[part] - center) for part in row_blocks(*self.rows.shape)]
        )

    def blended_scores(self) -> Array:
        """Each row's score about `center` under one mixture of the witnesses.

        A mixture is a witness too, and it sees outliers that hide along each single direction.
        Each witness counts by how far it exceeds the target.
        """
        scores = self.scores_about(self.center)
        excess = np.maximum(scores @ self.weights - self.target, np.finfo(float).tiny)
        return np.asarray(excess / excess.sum() @ scores)


@dataclass(eq=False)
class Search:
    """A search for feasible weights whose value is no more than the inliers' would be.

    Attributes:
        rows: The data, robustly centred and scaled, with no very far rows.
        relaxation: The witness set.
        target: The value to reach.
        eps: The share of these rows that may be outliers.
        budget: The share of the weight that the driver may remove.
        rng: The only source of randomness.
        max_rounds: How many times the oracle may be asked.
        start: Weights, at most 1 a row, for the driver to continue from.
        indices: Each row's number in X.
        is_far: For each row of X, whether it was dropped as very far.
        attempts: (value, share removed) for each round so far.
        best: The weights that reached the target or, failing that, had the least value.
        master, cuts: What the separation loop leaves for the `Estimate`.
    """

    rows: Array
    relaxation: Relaxation
    target: Target
    eps: float
    budget: float
    rng: np.random.Generator
    max_rounds: int
    start: Array | None = None
    indices: Indices = field(default_factory=lambda: np.arange(0))
    is_far: Mask = field(default_factory=lambda: np.zeros(0, bool))
    attempts: list[tuple[float, float]] = field(default_factory=list, init=False)
    best: Attempt = field(init=False)
    master: Any = field(default=None, init=False)
    cuts: tuple[Cut, ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        if not self.is_far.size:
            self.indices, self.is_far = np.arange(len(self.rows)), np.zeros(len(self.rows), bool)

    def check(self, weights: Array, *, primal_value: float = 0.0) -> Violation | None:
        """Ask the oracle about weights, which needn't sum to 1. None means: stop.

        A driver that chose them about a guess of its own passes their value about that guess. It
        must meet the target too, since weights trimmed about a poor guess lean toward it.
        """
        weights = weights / weights.sum()
        found, target = self.ask_oracle(weights)
        removed = removed_share(weights)
        if self._improves(attempt := Attempt(weights, found.value, target, found.proof)):
            self.best = attempt
        self.attempts.append((found.value, removed))
        if max(found.value, primal_value) <= target or self.is_out_of_rounds or self._has_stalled():
            return None
        return self._violation(weights, found, target)

    def violation_at(self, weights: Array) -> Violation:
        """The worst witnesses at weights that sum to 1, which are not proposed as an answer."""
        return self._violation(weights, *self.ask_oracle(weights))

    def ask_oracle(self, weights: Array) -> tuple[Separation, float]:
        """The oracle's answer about the weighted mean, and the target that it is held to."""
        weighted = WeightedRows(self.rows, weights)
        target = self.target(weighted)
        return self.relaxation.separate_weighted(weighted, target), target

    def target_at(self, weights: Array) -> float:
        """The target under weights that sum to 1."""
        return self.target(WeightedRows(self.rows, weights))

    @property
    def is_out_of_rounds(self) -> bool:
        """Whether the round limit was reached."""
        return len(self.attempts) >= self.max_rounds

    def _improves(self, attempt: Attempt) -> bool:
        return not self.attempts or attempt.value <= max(attempt.target, self.best.value)

    def _violation(self, weights: Array, found: Separation, target: float) -> Violation:
        return Violation(self.rows, weights, found.cuts, target, found.factors)

    def _has_stalled(self) -> bool:
        values = [value for value, _ in self.attempts]
        return len(values) > _PATIENCE and min(values) > 0.999 * min(values[:-_PATIENCE])
