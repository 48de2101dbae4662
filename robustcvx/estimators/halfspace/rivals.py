"""A second look, for a fit that gets more labels wrong than the true halfspace can."""

from collections.abc import Iterator

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.moments import principal_axes
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, Fit

_HOPELESS = 4  # times eps: with more labels wrong than this, the classes overlap


def between_rivals(
    model: CappedLogistic, fit: Fit, weights: Array, eps: float, allowed: float
) -> Fit:
    """The midpoint of the halfspaces found with at most the allowed share wrong, or else the fit.

    Any of them may be the truth, and two can be 2 eps apart, so the midpoint halves the risk.
    Rows that were removed count as wrong.
    """
    spent = 1 - float(weights.mean())

    def blamed(one: Fit) -> float:
        return spent + float(np.mean(weights * (one.margins <= 0)))

    if not (allowed < blamed(fit) < _HOPELESS * eps and fit.coefficients.any()):
        return fit
    count = int((eps - spent) * len(weights))
    rivals = []
    for sign in (-1, 1):
        mine = (model.signs == sign) & (weights > 0.5)
        if not 0 < count < mine.sum():
            continue
        for rival in _blaming(model, fit, weights, mine, count):
            if blamed(rival) <= allowed:
                rivals.append(rival)
                break
    if not rivals:
        return fit
    lengths = np.array([np.linalg.norm(rival.coefficients) for rival in rivals])
    shares = lengths.min() / lengths / len(rivals)
    coefficients = shares @ np.array([rival.coefficients for rival in rivals])
    return model.at(coefficients, shares @ [rival.intercept for rival in rivals])


def _blaming(
    model: CappedLogistic, fit: Fit, weights: Array, mine: Mask, count: int
) -> Iterator[Fit]:
    """Fits that each take `count` rows of one class for corrupted.

    First come those that the fit gets most wrong. Then, in case the class is in two parts, come
    those at either end of its widest axis.
    """

    def without(scores: Array) -> Array:
        rest = weights.copy()
        rest[np.argpartition(np.where(mine, scores, np.inf), count)[:count]] = 0
        return rest

    def settled(start: Fit, scores: Array) -> Fit:
        first = model.minimize(start, without(scores))
        return model.minimize(first, without(first.margins))

    yield settled(fit, fit.margins)
    axis = principal_axes(model.rows, mine * model.pulls(fit))[1][:, 0]
    reach = model.rows @ axis.astype(np.float32)
    for side in (-1, 1):
        yield settled(model.at(0 * axis, 0), side * reach)
