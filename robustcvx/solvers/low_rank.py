"""The matrix-free solver for min λmax(Σ wᵢ Aᵢ) over the capped simplex.

It maximises the dual's objective, the trimmed mean of the scores ⟨Aᵢ, M⟩, with the witness
written as M = V Vᵀ / ‖V‖² for a thin V (Burer and Monteiro). An entropic proximal term on the
weights smooths the trimming, and the smoothed weights are the primal point. Each step is an L-BFGS
step on V, after which the proximal centre moves toward the weights. So the smoothing's bias fades
while its conditioning stays. A step costs two products of the rows with a matrix of V's shape.

When the gap looks closed or has stalled, the weights' top eigenvectors are computed, and those that
V lacks become new columns. All of this is heuristic, and has no proved running time. The bounds are
recomputed from the returned points.
"""

import math
from collections import deque
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import trimmed_score, weight_cap
from robustcvx.core.lanczos import RitzPairs
from robustcvx.core.streamed import must_stream
from robustcvx.solvers.bracket import Bracket, feasible_weights, relative_gap
from robustcvx.solvers.entropic_points import CappedWeights
from robustcvx.solvers.lbfgs import inverse_hessian_times
from robustcvx.solvers.streamed_products import StreamedProducts
from robustcvx.solvers.top_eigenvalue import EigenvalueBounds

MAX_STEPS = 3000
DENSE_SIDE = 250
FIRST_RANK = 32
_SINGLE_PRECISION_TOL = 5e-4  # float32 products resolve any gap from here up
_TEMPERATURE = 0.15  # of a typical score: the width over which a weight falls from the cap to 0
_CENTER_STEP = 0.3  # above about 1/2, the weights and the witness oscillate
_MEMORY = 10
_NEW_MASS = 0.1  # of a typical column's, for each new one


Start: TypeAlias = tuple[Array, Array]  # weights, and a witness's factor


def suits_low_rank(terms: StreamedProducts) -> bool:
    """Whether the dense solver, with its copies and d × d matrices, would be the worse choice."""
    return min(len(terms.divisors), terms.side) > DENSE_SIDE or must_stream(terms.rows.X)


def minimize_by_low_rank(
    terms: StreamedProducts, eps: float, tol: float, start: Start | None = None
) -> Bracket:
    """Bracket the optimum to a relative gap of `tol`, or as closely as `MAX_STEPS` allow."""
    eps, tol = min(eps, 1 - 1 / terms.count), min(tol, 0.5)
    fast = terms.for_many_passes(np.float32 if tol >= _SINGLE_PRECISION_TOL else np.float64)
    bounds, ascent = EigenvalueBounds(terms, fast, tol), _Ascent(fast, eps, tol, start)
    goal = max(tol, 2 * bounds.shortfall)
    failure_probability, steps, next_check = 0.0, 0, 0
    gap_to_beat, stalled_since = math.inf, 0
    while True:
        ascent.step()
        steps += 1
        if (gap := ascent.gap()) < 0.7 * gap_to_beat:
            gap_to_beat, stalled_since = gap, steps
        has_stalled = steps - stalled_since > max(10, steps // 4)
        is_close = steps >= next_check and gap <= 0.7 * (goal - bounds.shortfall)
        is_last = steps >= MAX_STEPS
        if not (is_close or has_stalled or is_last):
            continue
        weights = feasible_weights(ascent.weights, eps, ascent.scores, terms.excluded)
        enough = math.inf if is_last else ascent.lower / (1 - goal)
        top = bounds.at(weights, enough)
        upper = top.slack * float(top.values[0])
        failure_probability += bounds.failure_probability
        if upper <= enough:
            factor = _unit_factor(ascent.best)
            lower = min(trimmed_score(terms.scores(factor), eps), upper)
            if is_last or relative_gap(lower, upper) <= goal:
                return Bracket(weights, factor, lower, upper, failure_probability)
        ascent.widen(top)
        next_check, gap_to_beat, stalled_since = steps + max(5, steps // 8), math.inf, steps


def _unit_factor(V: Array) -> Array:
    """The factor of V's witness in float64, with orthogonal columns and the largest last."""
    V = V.astype(float)
    return np.asarray(V @ np.linalg.eigh(V.T @ V)[1] / np.linalg.norm(V))


class _Ascent:
    """The factor V, the smoothed weights at it, and L-BFGS's memory.

    Attributes:
        projections: The rows times V, shape (rows, rank).
        value: The weighted mean score.
        image: Σ wᵢ Aᵢ V.
        lower, best: The highest trimmed mean score so far, and its V.
    """

    def __init__(
        self, terms: StreamedProducts, eps: float, tol: float, start: Start | None
    ) -> None:
        self.terms, self.eps, self.tol = terms, eps, tol
        self.cap = weight_cap(terms.count, eps)
        rank = min(max(FIRST_RANK, 0 if start is None else start[1].shape[1]), terms.side)
        V: Array = np.random.default_rng(0).standard_normal((terms.side, rank))
        V /= np.linalg.norm(V)
        shares: Array = np.full(terms.count, 1 - eps)
        if start is not None:  # a column that is zero would stay so without the noise
            V *= math.sqrt(tol)
            V[:, : start[1].shape[1]] += start[1]
            shares = 0.05 * shares + 0.95 * start[0] / self.cap
        self.center = CappedWeights.near(shares, np.ones(terms.count), 1 / self.cap, 1e-3 * tol)
        self._restart(V)
        self.lower, self.best = 0.0, self.V

    def step(self) -> None:
        """Move V, then the proximal centre."""
        if not 1e-2 < np.vdot(self.V, self.V) < 1e4:  # only its direction matters
            self._restart(self.V)
        gradient = self._gradient()
        direction = inverse_hessian_times(self.pairs, gradient, lambda g: self.scale * g)
        length = self._line_search(direction, float(np.vdot(gradient, direction)))
        # With bounded logits a row can change sides in a few steps, at a bias well below tol.
        largest_logit = -math.log(self.tol)
        logits = self.center.logits + _CENTER_STEP * (self.iterate.logits - self.center.logits)
        logits = logits.clip(math.log(1 - self.eps) - 2 * largest_logit, largest_logit)
        self.center = replace(self.center, logits=logits, multiplier=self.iterate.multiplier)
        self._update_weights(max(self.value, self.iterate.multiplier))
        if (lower := trimmed_score(self.scores, self.eps)) > self.lower:
            self.lower, self.best = lower, self.V
        move, change = length * direction, gradient - self._gradient()
        if (curvature := float(np.vdot(move, change))) > 1e-20:
            self.pairs.append((move / math.sqrt(curvature), change / math.sqrt(curvature)))
            self.scale = curvature / float(np.vdot(change, change))

    def gap(self) -> float:
        """The gap if the top eigenvalue were its Nyström estimate from V, which costs no pass."""
        values, mixtures = np.linalg.eigh(self.V.T @ self.image)
        real = values > 1e-3 * values[-1]
        root = self.image @ (mixtures[:, real] / np.sqrt(values[real]))
        return relative_gap(self.lower, float(np.linalg.eigvalsh(root.T @ root)[-1]))

    def widen(self, top: RitzPairs) -> None:
        """Add the violated eigenvectors that lie mostly outside V's span.

        If no column of V is small, its rank is too low, and it grows by half.
        """
        factor = _unit_factor(self.V)
        masses = np.einsum("ij,ij->j", factor, factor)
        is_used = masses > 1e-3 * masses.max()
        inside = np.linalg.norm(top.axes.T @ factor[:, is_used] / np.sqrt(masses[is_used]), axis=1)
        is_wanted = top.values > (1 + self.tol / 4) * self.value
        is_wanted[: len(masses) // 2] |= masses.min() > 0.1 * masses.mean()
        new = top.axes[:, is_wanted & (inside**2 < 0.5)]
        if new.size:
            kept = factor[:, masses > 1e-3 * self.tol * masses.max()]
            columns = np.hstack([kept, new * math.sqrt(_NEW_MASS / len(masses))])
            self._restart(columns[:, -self.terms.side :])

    def _restart(self, V: Array) -> None:
        self.V: Array = (V / np.linalg.norm(V)).astype(self.terms.dtype)
        self.projections = self.terms.project(self.V)
        self.scores = self._products(self.projections, self.projections)
        self.pairs: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
        self.scale = 1.0
        self._update_weights(trimmed_score(self.scores, self.eps))

    def _update_weights(self, level: float) -> None:
        """The best weights for the scores, smoothed for scores of about this level."""
        self.inverse_temperature = 1 / (_TEMPERATURE * max(level, 1e-30))
        self.iterate = self.center.stepped(self.scores, self.inverse_temperature)
        self.weights = self.cap * self.iterate.shares
        self.value = float(self.weights @ self.scores)
        by_row: Array = self.terms.by_row(self.weights).astype(self.terms.dtype)
        self.image = self.terms.combine(self.projections * by_row[:, None])

    def _gradient(self) -> Array:
        """Of half the smoothed objective, over its value."""
        spread = max(float(np.vdot(self.V, self.image)), 1e-30)
        return self.image / spread - self.V / float(np.vdot(self.V, self.V))

    def _line_search(self, direction: Array, slope: float) -> float:
        """Go to where the slope along this direction has nearly vanished, and return the length.

        The scores along a line are ratios of quadratics, so the search needs only one product.
        """
        if slope < 100 * np.finfo(self.V.dtype).eps ** 2:  # it is rounding noise
            self.pairs.clear()
            return 0.0
        V, moved = self.V, self.terms.project(direction)
        norm = [float(np.vdot(a, b)) for a, b in ((V, V), (V, direction), (direction, direction))]
        square = self._products(self.projections, self.projections)
        cross, curve = self._products(self.projections, moved), self._products(moved, moved)
        longest = math.sqrt(norm[0] / norm[2]) * 0.9  # V must neither vanish nor blow up
        length, low, low_slope, high, high_slope = min(1.0, longest), 0.0, slope, math.inf, 0.0
        for trials in range(20):
            size = norm[0] + length * (2 * norm[1] + length * norm[2])
            self.scores = (square + length * (2 * cross + length * curve)) / size
            self.iterate = self.center.stepped(self.scores, self.inverse_temperature)
            rates = cross + length * curve - self.scores * (norm[1] + length * norm[2])
            here = self.cap * float(self.iterate.shares @ rates) / (size * self.value)
            if abs(here) <= 0.1 * slope or (here > 0 and length == longest) or trials == 19:
                break
            if here > 0:
                low, low_slope = length, here
            else:
                high, high_slope = length, here
            if high == math.inf:
                length = min(length * slope / max(slope - here, slope / 4), longest)
            else:
                share = low_slope / (low_slope - high_slope)
                length = low + (high - low) * min(max(share, 0.1), 0.9)
        self.V = V + length * direction
        self.projections += length * moved
        return length

    def _products(self, first: Array, second: Array) -> Array:
        return self.terms.by_group(np.einsum("ij,ij->i", first, second).astype(float))
