"""The filter loop, and the universal filter's rules for it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import require_known
from robustcvx.core.univariate import weighted_quantile
from robustcvx.drivers.search import Search, Violation

# Given a violation and each row's weight (at most 1), yields ever lighter weights.
Rule: TypeAlias = Callable[[Violation, Array], Iterator[Array]]

# Each maps the rows' chances of removal, in [0, 1], to the share of its weight that each row loses.
REMOVALS: dict[str, Callable[[Array, np.random.Generator], Array]] = {
    "weighted": lambda chances, rng: chances,
    "threshold": lambda chances, rng: (chances > rng.random()).astype(float),
    "independent": lambda chances, rng: (chances > rng.random(len(chances))).astype(float),
}
_NEGLIGIBLE = 1e-3  # a row this light is dropped, or its score would keep the steps small
_FIRST_GUESS = 0.01


def run_filter(search: Search, rule: Rule) -> None:
    """Apply a rule to each violation, until none is left, the rule idles or the budget is spent."""
    kept = first_weights(search)
    while violation := search.check(kept):
        before = kept
        for filtered in rule(violation, kept):
            if not filtered.any() or removed_share(filtered) > search.budget:
                search.check(last_affordable(kept, filtered, search.budget))
                return
            kept = filtered
        if kept is before:
            return


def universal_filter(search: Search, *, removal: str = "weighted") -> None:
    """Down-weight the eps share of highest score, in proportion to the score (book 2.4.2, 2.4.3).

    Each step removes more outlier than inlier weight (in expectation, for the random removals), so
    at most 2·eps goes in all. The book asks the oracle after every step, which takes hundreds of
    rounds when outliers sit at many scales. As in its section 3.3, we mix all the violated
    witnesses into one, and repeat the step until its value has halved or met the target. Each
    repeat is still a step on a violated witness, so the guarantee is unchanged.

    Args:
        removal: "weighted" scales the weights down. "threshold" drops all rows above one random
            score. "independent" drops each row by its own coin.
    """
    run_filter(search, down_weighting(removal, search.rng, tail=lambda kept: search.eps))


def adaptive_filter(search: Search, *, removal: str = "weighted") -> None:
    """The universal filter, with the share removed so far as its guess of eps.

    While the guess is below the true share, a step may remove inliers, but no more than the guess,
    so those steps cost O(eps) in all. From there on it is the universal filter. It stops at the
    target, which a known sigma fixes without eps.

    Args:
        removal: As for the universal filter.
    """

    def guess(kept: Array) -> float:
        return min(max(removed_share(kept), _FIRST_GUESS), search.eps)

    run_filter(search, down_weighting(removal, search.rng, tail=guess))


def down_weighting(removal: str, rng: np.random.Generator, tail: Callable[[Array], float]) -> Rule:
    """The rule that down-weights the `tail` share of highest score."""
    require_known("removal", [removal], REMOVALS)

    def rule(violation: Violation, kept: Array) -> Iterator[Array]:
        scores = violation.blended_scores()
        goal = max(violation.target, float(np.average(scores, weights=kept)) / 2)
        while np.average(scores, weights=kept) > goal:
            kept = kept * (1 - REMOVALS[removal](_chances(scores, kept, tail(kept)), rng))
            kept[kept < _NEGLIGIBLE] = 0
            yield kept

    return rule


def first_weights(search: Search) -> Array:
    """Equal weights, or the search's start, with as much added back as the budget requires."""
    ones = np.ones(len(search.rows))
    if search.start is None or removed_share(search.start) <= search.budget + 1e-12:
        return ones if search.start is None else search.start
    return last_affordable(ones, search.start, search.budget)


def last_affordable(kept: Array, filtered: Array, budget: float) -> Array:
    """The point between two weightings, each at most 1 a row, that spends exactly the budget."""
    allowance = kept.sum() - (1 - budget) * len(kept) * kept.max()
    return np.asarray(kept + (filtered - kept) * max(allowance, 0) / (kept - filtered).sum())


def _chances(scores: Array, kept: Array, eps: float) -> Array:
    """The book's f / max f: the score within the top eps share of the weight, else 0."""
    in_tail = (scores >= weighted_quantile(scores, kept, 1 - eps)) & (kept > 0)
    tail = np.where(in_tail, scores, 0)
    return np.asarray(tail / tail.max())
