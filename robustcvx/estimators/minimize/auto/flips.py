"""Labels flipped at random, which form no group and leave no gap, but shrink a likelihood's x.

At a likelihood's optimum the squared slopes over the curvature are the same in every direction.
Flipped labels raise that ratio along x, by a tail on one side. A sample's own ratio is, for the
logistic loss, the model's odds against its label, so it gives the chance that the label is right.
"""

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.estimators.halfspace import flip_rate
from robustcvx.estimators.minimize.auto.probes import Probes
from robustcvx.estimators.minimize.objective import Fit, MinimizeProblem

_EVIDENCE = 2.0  # standard errors
_ROUNDS = 25
_SETTLED = 0.01
_OVERSPENT = 1.5  # times eps


def discount_flips(problem: MinimizeProblem, fit: Fit, kept: Mask) -> tuple[Fit, Array]:
    """If there is evidence of flips, weight the kept samples by their chance of being right.

    A rare label is unlikely everywhere, and discounting it makes it more so. If that runs past eps
    or takes most of a class, flips aren't the explanation, and nothing is discounted.
    """
    objective, weights = problem.objective, kept.astype(float)
    room = problem.eps - np.mean(~kept)
    if room <= 0 or not _shows_flips(Probes(objective, fit.x, kept, problem.rng)):
        return fit, weights
    seed = problem.rng.integers(2**32)  # the same probes in every round, so that it can settle
    plain = fit
    for _ in range(_ROUNDS):
        probes = Probes(objective, fit.x, kept, np.random.default_rng(seed))
        odds = _odds_against(probes, weights[kept])
        rate = flip_rate(odds - 1, room)
        last, weights[kept] = weights[kept], 1 / (1 + rate / (1 - rate) * odds)
        fit = objective.fit(weights, fit)
        if np.abs(weights[kept] - last).max() < _SETTLED:
            break
    is_whole = all(2 * weights[mine].sum() >= kept[mine].sum() for mine in objective.classes())
    is_affordable = np.mean(kept - weights) <= _OVERSPENT * problem.eps
    return (fit, weights) if is_whole and is_affordable else (plain, kept.astype(float))


def _shows_flips(probes: Probes) -> bool:
    with np.errstate(all="ignore"):  # NaN fails each test
        (squares, curvatures), (slopes, bends) = probes.typical_terms(), probes.radial_terms()
        ratio, level = squares.sum() / curvatures.sum(), bends.sum() / curvatures.sum()
        surplus = slopes**2 - ratio * bends - level * (squares - ratio * curvatures)
        is_smooth = np.mean(bends > 0) > 0.8 and np.mean(bends > 0.01 * bends.mean()) > 0.3
        is_one_sided = np.sum(slopes[slopes > 0] ** 2) > 2 * np.sum(slopes[slopes < 0] ** 2)
        is_clear = surplus.sum() > _EVIDENCE * np.linalg.norm(surplus)
    return bool(is_smooth and is_one_sided and is_clear)


def _odds_against(probes: Probes, weights: Array) -> Array:
    (squares, curvatures), (slopes, bends) = probes.typical_terms(), probes.radial_terms()
    ratio = (weights @ squares) / (weights @ curvatures)  # the factor on the caller's loss
    return np.asarray(slopes**2 / ratio / np.maximum(bends, 1e-12 * bends.max()))
