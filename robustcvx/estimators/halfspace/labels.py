"""Weights for a built-in classifier's rows, from its features and labels in place of gradients."""

import math
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.estimate import Round
from robustcvx.core.moments import second_moment
from robustcvx.estimators.halfspace.capped_logistic import CappedLogistic, LogisticFit, sigmoid
from robustcvx.estimators.halfspace.filtered import filtered_fit
from robustcvx.estimators.halfspace.problem import HalfspaceProblem

_EVIDENCE = 4.0  # of log-likelihood; clean labels gain this much about once in 150 times
_REFITS, _SHRINKINGS = 5, 25
_MOST_FLIPS = 0.45  # of a class
_PROGRESS = 1e-3  # of log-likelihood for each row
_SCORE_RIDGE = 0.1
_FAR = 4.0  # times the typical score; farther rows could reverse the coefficient's sign
_SETTLED = 0.02
_LEFT = 0.3  # of eps, for flips: the filter may have spent some on inliers


def label_weights(problem: HalfspaceProblem) -> tuple[Array, list[Round]]:
    """The probability that each row is an inlier with the right label. It suits any margin loss."""
    found, history = filtered_fit(problem)
    eps = max(problem.eps - found.removed, _LEFT * problem.eps)
    model, fit, weights = found.model, found.fit, found.weights
    if found.has_few_rows:
        model, fit = _held_out(model, fit, weights, eps)
    else:
        model, fit = _with_likeliest_flips(model, fit, weights, eps)
    if not _shows_flips(model, fit, weights):
        return weights.astype(float), history
    return discounted(weights, 1 / model.posteriors(fit).astype(float) - 1, eps), history


def discounted(weights: Array, odds: Array, eps: float) -> Array:
    """Each weight times the probability that its label is right, from the odds that it is flipped.

    The odds shrink until at most an eps share goes. Flips that aren't random make their rate look
    higher, and the fit would then lose the inliers that it gets wrong, and grow too confident.
    """
    for _ in range(_SHRINKINGS):
        share = float(np.mean(weights * odds / (1 + odds)))
        if share <= eps:
            break
        odds = odds * (eps / share) ** 2
    return np.asarray(weights / (1 + odds))


def _with_likeliest_flips(
    model: CappedLogistic, fit: LogisticFit, weights: Array, eps: float
) -> tuple[CappedLogistic, LogisticFit]:
    """Fit each label's rate of flips and the boundary in turn."""
    kept, loss = weights > 0.5, math.inf
    signs, rates = model.signs[kept], dict.fromkeys((-1, 1), model.flip)
    for _ in range(_REFITS):
        right = sigmoid(fit.margins[kept])
        for into in rates:  # a likelihood is its base, plus this rate times its slope
            slopes, others = (np.where(signs == sign, 1, 0) - right for sign in (into, -into))
            most = min(eps / max(float(np.mean(signs != into)), eps), _MOST_FLIPS)
            rates[into] = flip_rate(slopes / (right + rates[-into] * others), most)
        model = replace(
            model, flip=(rates[1] + rates[-1]) / 2, asymmetry=(rates[1] - rates[-1]) / 2
        )
        if not model.flip:
            break
        fit = model.minimize(fit, weights)
        loss, before = model.loss(fit, weights), loss
        if before - loss < _PROGRESS * len(signs) + 0.1:
            break
    return model, fit


def _shows_flips(model: CappedLogistic, fit: LogisticFit, weights: Array) -> bool:
    """Whether flips explain the labels better than overlapping classes alone do."""
    if not model.flip:
        return False
    plain = replace(model, flip=0.0, asymmetry=0.0)
    return plain.loss(plain.minimize(fit, weights), weights) - model.loss(fit, weights) > _EVIDENCE


def _held_out(
    model: CappedLogistic, fit: LogisticFit, weights: Array, eps: float
) -> tuple[CappedLogistic, LogisticFit]:
    """A model of one feature: each row's score under the ridge regression on the other rows.

    With few rows a fit overfits the wrong labels, so only a row left out can show one.
    """
    rows = np.column_stack([model.rows, np.ones(len(weights))])
    shares = weights * model.posteriors(fit)
    penalty = np.diag(np.append(len(model.ridge) * model.ridge, _SCORE_RIDGE))
    for _ in range(_REFITS):
        influences = rows @ np.linalg.inv(second_moment(rows, shares) + penalty)
        own = shares * np.vecdot(influences, rows)
        scores = (influences @ (shares * model.signs @ rows) - own * model.signs) / (1 - own)
        unit = np.median(np.abs(scores)) or 1.0
        column = np.clip(scores / unit, -_FAR, _FAR).astype(np.float32)[:, None]
        single = CappedLogistic(column, model.signs, model.flip, np.full(1, _SCORE_RIDGE), None)
        single, fit = _with_likeliest_flips(single, single.fit(weights), weights, eps)
        shares, before = weights * single.posteriors(fit), shares
        if np.abs(shares - before).mean() < _SETTLED:
            break
    return single, fit


def flip_rate(excess: Array, most: float) -> float:
    """The likeliest share of flipped labels, where each has likelihood 1 + share · excess."""
    if excess.sum() <= 0:
        return 0.0
    low, high = min(0.1 / len(excess), most), most
    for _ in range(12):
        rate = math.sqrt(low * high)
        low, high = (rate, high) if np.sum(excess / (1 + rate * excess)) > 0 else (low, rate)
    return rate
