"""Minimisation from gradients alone: BFGS, started in a geometry that the samples suggest."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.rows import Rows
from robustcvx.solvers.gradient_moment import GradientMoment
from robustcvx.solvers.lbfgs import inverse_hessian_times
from robustcvx.solvers.line_search import Gradient, Step, line_search

_MEMORY = 200
_TOLERANCE = 1e-5  # standard errors
_MAX_STEPS = 3000
_PATIENCE = 10
_KINK_WINDOW = 20  # steps
_KINK_SIZE, _KINK_TOLERANCE = 2.0, 0.03  # standard errors
_STALLED = 1e-7  # of a run's decrease, over `_PATIENCE` steps


class BFGS:
    """Steps along the gradient times BFGS's estimate of the inverse Hessian."""

    def __init__(self, moment: GradientMoment) -> None:
        self._guesses = moment.inverse_hessians()
        self._pairs: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
        self._guess: Callable[[Array], Array] | None = None
        self._scale = 1.0

    def step(self, gradient: Gradient, here: Step) -> Step:
        """One step down from here."""
        if self._guess is None:
            step = self._first_step(gradient, here)
        else:
            step = line_search(gradient, here, -self._times(self._guess, here.gradient))
        move, change = step.x - here.x, step.gradient - here.gradient
        if step.length and not move.any():  # lost in rounding, so it would be taken for ever
            return Step(here.x, here.gradient)
        curvature = float(move @ change)
        if curvature > 0:
            self._pairs.append((move / math.sqrt(curvature), change / math.sqrt(curvature)))
        return step

    def _first_step(self, gradient: Gradient, here: Step) -> Step:
        """Try each guess at the inverse Hessian, and keep the one that gains the most."""
        best = Step(here.x, here.gradient)
        for guess in self._guesses:
            direction = -guess(here.gradient)
            if direction.any():
                trial = (1e-4 * np.abs(here.x).max() or 1e-10) / np.abs(direction).max()
                step = line_search(gradient, here, direction, float(trial), flat=0.1)
                if step.decrease > best.decrease:
                    best, self._guess, self._scale = step, guess, step.length
        return best

    def _times(self, guess: Callable[[Array], Array], vector: Array) -> Array:
        return inverse_hessian_times(self._pairs, vector, lambda rest: self._scale * guess(rest))


def quasi_newton(rows_at: Callable[[Array], Rows], weights: Array, x: Array) -> tuple[Array, bool]:
    """A critical point of Σ wᵢ lossᵢ, for weights that sum to 1, and whether it converged.

    A smooth loss stops when its gradient is a tiny share of that gradient's standard error. At a
    kink the gradient never vanishes, so it also stops when the latest ones cancel, or when a fresh
    run gains next to nothing. At an exact fit the standard error vanishes too, so it also stops
    when the steps are only rounding error.
    """

    def gradient(point: Array) -> Array:
        return np.asarray(weights @ rows_at(point))

    steps, last_gain = 0, 0.0
    while steps < _MAX_STEPS:
        rows = rows_at(x)
        here, moment = Step(x, weights @ rows), GradientMoment(rows, weights)
        if not np.isfinite(here.gradient).all():
            break
        if moment.standard_errors(here.gradient) <= _TOLERANCE:
            return x, True
        bfgs, gains = BFGS(moment), []
        recent: deque[Array] = deque(maxlen=_KINK_WINDOW)
        while steps < _MAX_STEPS:
            here, steps = bfgs.step(gradient, here), steps + 1
            gains.append(here.decrease)
            recent.append(here.gradient)
            if len(gains) % _PATIENCE == 0:
                if moment.is_rounding(here.x - x, x) or _surround_zero(np.array(recent), moment):
                    return here.x, True
                x = here.x
            is_stalled = here.length == 0 or sum(gains[-_PATIENCE:]) <= _STALLED * sum(gains)
            if is_stalled or moment.standard_errors(here.gradient) <= _TOLERANCE / 2:
                break
        x, gain = here.x, sum(gains)
        if gain == math.inf:
            break
        if gain <= 1e-6 * last_gain:
            return x, steps < _MAX_STEPS
        last_gain = max(gain, last_gain) if gain > 1e-3 * last_gain else last_gain
    return x, False


def _surround_zero(gradients: Array, moment: GradientMoment) -> bool:
    """Whether the latest gradients stay small without shrinking, and a mix of them cancels."""
    if len(gradients) < _KINK_WINDOW:
        return False
    sizes = np.array([moment.standard_errors(gradient) for gradient in gradients])
    if not 0 < sizes.max() <= min(10 * sizes.min(), _KINK_SIZE):
        return False
    from scipy.optimize import nnls

    white = moment.whitened(gradients).T
    white /= np.linalg.norm(white, axis=0).max()
    table, target = np.vstack([white, np.ones(len(sizes))]), np.append(np.zeros(len(white)), 1)
    shares = nnls(table, target, maxiter=100 * _KINK_WINDOW)[0]
    return moment.standard_errors(shares @ gradients / shares.sum()) <= _KINK_TOLERANCE
