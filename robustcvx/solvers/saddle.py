"""The dense solver for min λmax(Σ wᵢ Aᵢ) over the capped simplex.

The problem is the game min_w max_M Σ wᵢ ⟨Aᵢ, M⟩, with M a density matrix. This is the primal-dual
hybrid gradient method with entropic steps on both sides. In that geometry the curvature from a far
row shrinks with its weight, so far clusters don't force small steps. The step length adapts as in
`step_size`, and the iteration restarts from its average when the gap stalls. Those two rules are
heuristics. The bounds are not: both are recomputed in float64 from the returned points.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import lightest_weights, trimmed_score, weight_cap
from robustcvx.solvers.bracket import Bracket, density_factor, relative_gap
from robustcvx.solvers.entropic_points import CappedWeights, DensityMatrix
from robustcvx.solvers.outer_products import PSDTerms
from robustcvx.solvers.step_size import StepSize

MAX_STEPS = 20_000
_SINGLE_PRECISION_TOL = 1e-4  # float32 products resolve any gap from here up
_USUAL_ERROR_GAIN = 5  # the working accuracy already allows for this much
_BALANCE = 0.45  # the weights' step is multiplied by this, and the witness's divided
_UNCAPPED_BALANCE = 3.0  # with no cap, the weights have much farther to travel
_EXTRAPOLATION = 1.5  # of the scores, in steps; more than the usual 1 damps oscillations


def minimize_top_eigenvalue(terms: PSDTerms, eps: float, tol: float) -> Bracket:
    """Bracket the optimum to a relative gap of `tol`, or as closely as `MAX_STEPS` allow."""
    eps = min(eps, 1 - 1 / terms.count)  # a cap above 1 binds nothing
    if terms.side > len(terms.rows):  # the rows' span is all that matters
        basis, triangle = np.linalg.qr(terms.rows.T)
        bracket = minimize_top_eigenvalue(replace(terms, rows=triangle.T.copy()), eps, tol)
        return replace(bracket, factor=basis @ bracket.factor)
    shortest = lightest_weights(terms.traces, eps)
    if eps * terms.count < 1e-6 or terms.side == 1 or shortest @ terms.traces == 0:
        top = np.linalg.eigh(terms.moment(shortest))[1][:, -1]
        return Bracket.of(terms, eps, shortest, np.outer(top, top))
    return _restarted_steps(terms, eps, tol)


def _restarted_steps(terms: PSDTerms, eps: float, tol: float) -> Bracket:
    fast = terms.in_single_precision() if tol >= _SINGLE_PRECISION_TOL else terms
    cap = weight_cap(terms.count, eps)
    (start, step_scales), size = _first_point(fast, eps), StepSize()
    best, steps = _Best(eps), 0
    while True:
        average, stalled_since, gap_to_beat = start, steps, math.inf
        for age, point in enumerate(_steps(fast, start, step_scales, eps, tol, size), start=1):
            steps += 1
            average = average.moved_toward(point, 5 / (age + 4))  # late points count most
            if age % (2 if best.gap < 1.5 * tol else 5):  # a check costs half a step
                continue
            best.consider(point, average)
            if best.gap < 0.7 * gap_to_beat:
                stalled_since, gap_to_beat = steps, best.gap
            has_stalled = steps - stalled_since > max(14, 0.3 * steps)
            if best.gap <= 0.98 * tol or has_stalled or steps >= MAX_STEPS:
                break
        if best.gap <= 0.98 * tol or steps >= MAX_STEPS:
            bracket = Bracket.of(terms, eps, cap * best.shares, best.witness)
            if bracket.gap <= tol or steps >= MAX_STEPS:
                return bracket
            best, fast = _Best(eps), terms  # float32 hid part of the gap
        start = average
        size.restart()


@dataclass(frozen=True, eq=False)
class _Point:
    """A pair of strategies with their images under the linear maps, so averages cost no product."""

    shares: Array
    moment: Array
    witness: Array
    scores: Array

    def moved_toward(self, other: "_Point", share: float) -> "_Point":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Point(*(mine + share * (theirs - mine) for mine, theirs in pairs))


class _Best:
    """The best strategy seen on each side, by the working precision's estimate."""

    shares: Array
    witness: Array

    def __init__(self, eps: float) -> None:
        self.eps, self.lower, self.upper = eps, -math.inf, math.inf

    def consider(self, *points: _Point) -> None:
        for point in points:
            if (upper := float(np.linalg.eigvalsh(point.moment)[-1])) < self.upper:
                self.upper, self.shares = upper, point.shares
            if (lower := trimmed_score(point.scores, self.eps)) > self.lower:
                self.lower, self.witness = lower, point.witness

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper)


def _first_point(terms: PSDTerms, eps: float) -> tuple[_Point, Array]:
    """A uniform start, with less weight on far or aligned rows; and the rows' step lengths."""
    traces, side = terms.traces, terms.side
    cap = weight_cap(terms.count, eps)
    step_scales: Array
    if _is_uncapped(terms, eps):
        odds, step_scales = traces.min() / traces, np.ones(terms.count)
    else:
        odds, step_scales = _odds_by_alignment(terms, eps)
    shares = CappedWeights.near(odds / (1 + odds), step_scales, 1 / cap, 1e-6).shares
    start = _Point(shares, terms.moment(cap * shares), np.eye(side) / side, traces / side)
    return start, step_scales


def _odds_by_alignment(terms: PSDTerms, eps: float) -> tuple[Array, Array]:
    """Initial odds and step lengths. Both are low for rows that align and act as one heavy row."""
    traces, side = terms.traces, terms.side
    bulk = max(float(np.quantile(traces, 1 - eps, method="lower")), float(traces.max()) * 1e-12)
    odds = np.maximum(traces / bulk, 1) ** -2.0
    alignment = terms.scores(density_factor(terms.moment(odds))) / (traces + 1e-30 * bulk)
    crowding = np.maximum(alignment / max(float(np.median(alignment)), 0.1 / side), 1)
    odds *= np.maximum(crowding**-8.0, 1e-5)
    return odds, np.maximum(crowding**-1.5, 0.02)


def _is_uncapped(terms: PSDTerms, eps: float) -> bool:
    """Whether the weights range over the whole simplex, as in a general packing SDP."""
    return weight_cap(terms.count, eps) > 0.999


def _steps(
    terms: PSDTerms,
    start: _Point,
    step_scales: Array,
    eps: float,
    tol: float,
    size: StepSize,
) -> Iterator[_Point]:
    """The iterates from `start`, without end."""
    cap = weight_cap(terms.count, eps)
    share_tol = tol / _error_gain(terms, eps)
    weights = CappedWeights.near(start.shares, step_scales, 1 / cap, max(0.01 * share_tol, 1e-13))
    density = DensityMatrix.near(start.witness)
    applied, moment = weights.shares, terms.moment(cap * weights.shares)
    scores = earlier = terms.scores(density.factor)
    level = max(trimmed_score(scores, eps), 1e-3 * float(start.scores @ start.shares) * cap, 1e-30)
    longest = float(terms.traces.max())
    # Most weights sit at 0 or at the cap, and most witness axes near 0: skip what can't matter.
    if _is_uncapped(terms, eps):
        least_change = 0.02 * tol * np.minimum(1 / terms.count, level / terms.traces)
        balance = _UNCAPPED_BALANCE
    else:
        typical = np.quantile(terms.traces, min(0.5, (1 - eps) / 1.1))  # never a far row
        shortness = typical / (terms.traces + 1e-30)
        least_change, balance = 0.02 * np.minimum(share_tol, tol * shortness), _BALANCE
    while True:
        weight_step, witness_step = size.step * balance, size.step / balance
        extrapolated = scores + (scores - earlier) * (_EXTRAPOLATION * size.step / size.previous)
        new_weights = weights.stepped(extrapolated, weight_step / level)
        change = new_weights.shares - applied
        change[np.abs(change) < least_change] = 0
        moment_change = terms.moment(cap * change)
        gradient = moment + moment_change
        new_density = DensityMatrix.from_log(density.log + witness_step / level * gradient)

        coupling = abs(np.vdot(moment_change, new_density.matrix - density.matrix)) / level
        curvature = cap * new_weights.divergence(weights) * new_density.divergence(density)
        if not size.accepts(size.step * float(coupling) / math.sqrt(max(curvature, 1e-300))):
            continue
        weights, density = new_weights, new_density
        applied, moment = applied + change, moment + moment_change
        factor = _leading_columns(density.factor, 0.01 * tol * level / longest)
        earlier, scores = scores, terms.scores(factor)
        level = max(level, min(cap * float(applied @ scores), weights.multiplier))
        yield _Point(applied, moment, density.matrix, scores)


def _error_gain(terms: PSDTerms, eps: float) -> float:
    """How much an error in the weights' sum is magnified, if far rows must make up the weight."""
    shortest = lightest_weights(terms.traces, eps)
    marginal = terms.traces[shortest > 0].max()
    return max(1.0, float(marginal / (shortest @ terms.traces)) / _USUAL_ERROR_GAIN)


def _leading_columns(factor: Array, least_mass: float) -> Array:
    masses = np.einsum("ij,ij->j", factor, factor)
    return factor[:, masses >= min(least_mass, masses.max())]
