"""Sever, and the simpler defences that it was measured against: one loop and four scores."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.checks import as_count
from robustcvx.core.estimate import Round
from robustcvx.core.lanczos import lanczos
from robustcvx.core.rows import Rows, squared_lengths
from robustcvx.core.univariate import count_at_least
from robustcvx.estimators.minimize.problem import MinimizeProblem, Objective, Parameters
from robustcvx.estimators.minimize.result import Minimum, minimum

# Scores the given samples of one class. The highest go.
Score: TypeAlias = Callable[[Objective, Parameters, Indices], Array]
_MOST_REMOVED = 0.6  # of a class


def trim(problem: MinimizeProblem, score: Score, rounds: int) -> Minimum:
    """Fit, remove the samples of highest score from each class, and repeat.

    This is the practical form of Diakonikolas, Kamath, Kane, Li, Steinhardt and Stewart's Sever
    (2019), which removes a fixed share and so has no guarantee. Any class may hold all the
    outliers, so each loses the share that eps/2 of the samples would be of the smallest. Rows too
    large to compute with go first.
    """
    objective, rounds = problem.objective, as_count(rounds, "rounds")
    classes = objective.classes()
    share = problem.eps / 2 / min(members.mean() for members in classes)
    share = min(share, 1 - (1 - _MOST_REMOVED) ** (1 / rounds))
    weights = 1.0 - objective.far(problem.eps)
    fit, history = objective.fit(weights), []
    for _ in range(rounds if share else 0):
        worst = 0.0
        for members in classes:
            kept = np.flatnonzero(members * weights)
            if len(kept) > 1:
                scores = score(objective, fit, kept)
                least = count_at_least(1 - _MOST_REMOVED, members.sum())
                allowed = max(len(kept) - least, 0)  # each round rounds up, which adds up
                weights[kept[highest(scores, share)[:allowed]]] = 0
                worst = max(worst, float(scores.mean()))
        history.append(Round(math.nan, 1 - float(weights.mean()), worst))
        fit = objective.fit(weights, fit)
    return minimum(objective.restore(fit.x), weights, fit.is_converged, history)


def trimming(score: Score) -> Callable[..., Minimum]:
    """`trim` as a method, with this score."""

    def method(problem: MinimizeProblem, *, rounds: int | None = None) -> Minimum:
        """Fit, remove the samples of highest score, and repeat. There is no guarantee.

        Args:
            rounds: How many removals: by default 2 for a built-in classifier, and otherwise 3.
        """
        usual = 2 if len(problem.objective.classes()) > 1 else 3
        return trim(problem, score, usual if rounds is None else rounds)

    return method


def highest(scores: Array, share: float) -> Indices:
    """The top share of the scores, rounded up, but never all, and none that is zero."""
    count = min(count_at_least(share, len(scores)), len(scores) - 1)
    top = np.argsort(-scores, kind="stable")[:count]
    return top[scores[top] > 0]


def along_top_axis(rows: Rows) -> Array:
    """Each centred row's squared projection on the top principal axis, up to one factor."""
    rows = _shrunk(rows)
    mean, columns = np.asarray(rows.mean(axis=0)), rows.T

    def scatter_times(vectors: Array) -> Array:
        return np.asarray(columns @ (rows @ vectors - mean @ vectors))

    axis = lanczos(scatter_times, len(mean), seed=0, enough=math.inf).axes[:, 0]
    return np.asarray((rows @ axis - mean @ axis) ** 2)


def _spectral(objective: Objective, fit: Parameters, kept: Indices) -> Array:
    return along_top_axis(objective.unscaled_gradients(fit)[kept])


def _gradient_length(objective: Objective, fit: Parameters, kept: Indices) -> Array:
    return squared_lengths(_shrunk(objective.unscaled_gradients(fit)[kept]))


def _distance(objective: Objective, fit: Parameters, kept: Indices) -> Array:
    rows = _shrunk(objective.unscaled_features()[kept])
    mean = np.asarray(rows.mean(axis=0))
    return np.asarray(squared_lengths(rows) - 2 * (rows @ mean) + mean @ mean)


def _loss(objective: Objective, fit: Parameters, kept: Indices) -> Array:
    return objective.losses(fit)[kept]


def _shrunk(rows: Rows) -> Rows:
    return rows / (max(rows.max(), -rows.min()) or 1.0)


SCORES: dict[str, Score] = {
    "sever": _spectral,
    "trim_l2": _distance,
    "trim_gradient": _gradient_length,
    "trim_loss": _loss,
}
