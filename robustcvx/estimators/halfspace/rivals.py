"""A second look, for a fit that gets more labels wrong than the true halfspace can."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import principal_axes
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit

_SPLIT = 0.25  # a fit that gets more of a class wrong may have found only a part of it
_HOPELESS = 4  # times eps: with more labels wrong than this, the classes overlap
_REFITS = 3
_HEDGE = 0.25  # of the way back to a nearby fit, in case the search missed a rival beyond it
_PROGRESS = 0.02  # times eps: a refit that puts fewer labels right leads nowhere


def between_rivals(
    model: CappedLogistic, fit: Fit, weights: Array, eps: float, allowed: float
) -> Fit:
    """The midpoint of the halfspaces found with at most the allowed share wrong, or else the fit.

    Any of them may be the truth, and two can be 2 eps apart, so the midpoint halves the risk.
    They are sought by blaming each class in turn, and then on the fit's far side from the first,
    as a smooth loss settles between rivals. Rows that were removed count as wrong.
    """
    spent = 1 - float(weights.mean())
    count = int((eps - spent) * len(weights))

    def blamed(one: Fit) -> float:
        return spent + float(np.mean(weights * (one.margins <= 0)))

    def settled(start: Fit, suspects: Mask, ranks: Array) -> Fit | None:
        """Refit without the first suspects, then without the most wrong, while that helps."""
        worst = max(blamed(fit), blamed(start))
        for _ in range(_REFITS):
            start = model.minimize(start, _without(weights, suspects, ranks, count))
            if blamed(start) <= max(allowed, blamed(fit) / 2):  # a near miss beats a failed fit
                return start
            if blamed(start) > worst - _PROGRESS * eps:
                break
            worst, ranks = blamed(start), start.margins
        return None

    if not (count > 0 and allowed < blamed(fit) < _HOPELESS * eps and fit.coefficients.any()):
        return fit
    kept = weights > 0.5
    rivals: list[Fit] = []
    for sign in (-1, 1):
        mine = kept & (model.signs == sign)
        if mine.sum() > count:
            tried = (settled(start, mine, ranks) for start, ranks in _suspicions(model, fit, mine))
            rivals += islice(filter(None, tried), 1)
    if not rivals:
        return fit
    mirrored = _mix(model, fit, rivals[0], -1)
    rivals += filter(None, [settled(mirrored, kept, mirrored.margins)])
    ends = max(product(rivals, rivals), key=lambda pair: _disagreement(*pair))
    middle = _mix(model, *ends, 0.5)
    return _mix(model, middle, fit, _HEDGE) if _disagreement(middle, fit) < 2 * eps else middle


def splits_a_class(model: CappedLogistic, wrong: Mask) -> bool:
    """Whether the wrong rows make up much of either class."""
    return any(wrong[model.signs == sign].mean() > _SPLIT for sign in (-1, 1))


def _suspicions(model: CappedLogistic, fit: Fit, mine: Mask) -> Iterator[tuple[Fit, Array]]:
    """Fits to start from, each with a ranking of one class's rows that puts the suspects first.

    The suspects are the rows that the fit gets most wrong. If it gets much of a class wrong, this
    one may be in two parts. They lie along its widest axis, or along the other class's thinnest,
    so the rows at either end of those are tried too.
    """
    yield fit, fit.margins
    for group, rank in ((mine, 0), (~mine, -1)):
        if np.mean(fit.margins[group] <= 0) > _SPLIT:
            axis = principal_axes(model.rows, group * model.pulls(fit))[1][:, rank]
            heights = model.rows @ axis.astype(np.float32)
            for side in (-1, 1):
                yield model.at(np.zeros_like(axis), 0), side * heights


def _disagreement(first: Fit, second: Fit) -> float:
    return float(np.mean((first.margins > 0) != (second.margins > 0)))


def _without(weights: Array, suspects: Mask, ranks: Array, count: int) -> Array:
    rest = weights.copy()
    rest[np.argpartition(np.where(suspects, ranks, np.inf), count)[:count]] = 0
    return rest


def _mix(model: CappedLogistic, first: Fit, second: Fit, share: float) -> Fit:
    """The halfspace this share of the way from the first to the second, as sharp as the first."""
    ratio = np.linalg.norm(first.coefficients) / (np.linalg.norm(second.coefficients) or 1.0)
    own, other = 1 - share, share * float(ratio)
    return model.at(
        own * first.coefficients + other * second.coefficients,
        own * first.intercept + other * second.intercept,
    )
