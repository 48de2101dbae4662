"""Closed-form duals for the sparse SDP: soft thresholding, with a search for the threshold."""

import math
from collections.abc import Callable

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.lanczos import lanczos
from robustcvx.solvers.sparse_bracket import SparseBracket, clipped_dual

LARGE_SIDE = 300  # past it, one eigenvalue costs more than the rest of a search
_PROBES = 8
_ENTRIES_PER_ROW = 12
_POWER_STEPS = 30


def offer_high_threshold(best: SparseBracket) -> None:
    """Among thresholds that leave a few entries a row, bound λmax with no eigenvalue.

    Dropping the signs off the diagonal can only raise λmax, and of the matrix M that is left it is
    at most maxᵢ (Mv)ᵢ/vᵢ for any v > 0 (Collatz and Wielandt). With few cycles, that is tight.
    """
    S, d = best.S, len(best.S)
    lowest = float(np.quantile(np.abs(S[:: 1 + d // 64]), 1 - _ENTRIES_PER_ROW / d))
    rows, columns = np.divmod(np.flatnonzero((lowest < S) | (-lowest > S)), d)
    sizes, diagonal = np.abs(S[rows, columns]) * (rows != columns), np.diag(S)
    shifted = diagonal - diagonal.min() + lowest / 2

    def top(threshold: float) -> float:
        left = sizes > threshold
        i, j, entries, v = rows[left], columns[left], sizes[left] - threshold, np.ones(d)
        for _ in range(_POWER_STEPS):
            v = shifted * v + np.bincount(i, entries * v[j], d) + 1e-100
            v /= v.max()
        return float((diagonal - threshold + np.bincount(i, entries * v[j], d) / v).max())

    highest = float(sizes.max(initial=lowest))
    threshold = _golden_section(lambda t: top(t) + best.k * t, lowest, highest)
    best.offer_dual(clipped_dual(S, threshold), top(threshold))


def offer_best_threshold(best: SparseBracket, highest: float) -> None:
    """Among all thresholds up to the highest. A large S is searched by estimates of λmax."""

    def bound(threshold: float) -> float:
        dual = clipped_dual(best.S, threshold)
        if len(dual) <= LARGE_SIDE:
            return best.offer_dual(dual)
        left: Array = np.subtract(best.S, dual, out=dual)
        top = lanczos(left.dot, len(left), 0, math.inf, width=4).values[0]
        return float(top + best.k * threshold)

    threshold = _golden_section(bound, 0.0, min(highest, best.upper / best.k))
    best.offer_dual(clipped_dual(best.S, threshold))


def _golden_section(function: Callable[[float], float], low: float, high: float) -> float:
    """A minimiser, by a few steps of golden-section search. It also tries the low end."""
    ends, inner = [low, high], low + (high - low) * (math.sqrt(5) - 1) / 2
    at_inner = function(inner)
    for _ in range(_PROBES - 1):
        probe = max(sum(ends) - inner, low)
        if (at_probe := function(probe)) < at_inner:
            inner, probe, at_inner = probe, inner, at_probe
        ends[probe > inner] = probe
    return low if ends[0] == low and function(low) < at_inner else inner
