"""One variable: find the bell curve that the inliers could be, and remove what exceeds it.

Under additive contamination the data's histogram lies above (1-eps) times the inliers' density. So
the inliers are among the curves that fit under the histogram with at least that mass. The centre of
that set is no farther from the truth than the information-theoretic floor, and the set shrinks to
the truth as the outliers move away.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.drivers.density.gaps import beyond_a_gap
from robustcvx.drivers.density.marginal import GAUSSIAN, Marginal

_REACH = 6.0  # scales from the centre; all beyond it is excess
_MARGIN = 3.0  # standard errors by which any of a hundred counts may fall short of the curve
_SIGNIFICANT = 6.0  # the Poisson deviance from which a bin's excess is removed
_TOLERATED = 1.3  # times eps: a larger excess refutes the curve
_GRID = 11
_BEYOND = 4.0  # scales from the centre; a nearer cut would take the inliers' tail too


@dataclass(frozen=True)
class Core:
    """A bell curve, and the share of the weight that fits under it."""

    center: float
    scale: float
    share: float


def shares_to_keep(values: Array, weights: Array, eps: float, sigma: float | None) -> Array:
    """The share of each row's weight that Gaussian inliers can account for, along one direction.

    A minority beyond a gap simply goes, if it is all the excess and the curve doesn't reach it, or
    if no curve fits.
    """
    marginal = Marginal(values, weights)
    noise = 1 / math.sqrt(marginal.total)
    suspect = min(_TOLERATED * eps + noise, (eps + 0.5) / 2)
    core, apart = fit_core(marginal, eps, sigma), beyond_a_gap(marginal, suspect)
    if core is None or core.share < 1 - suspect:
        return 1.0 - apart
    offsets = np.abs(values[apart & (weights > 0)] - core.center)
    is_all_excess = weights @ apart / marginal.total >= 1 - core.share - noise
    if offsets.size and is_all_excess and offsets.min() > _BEYOND * core.scale:
        return 1.0 - apart
    return _under_the_curve(marginal, core)


def fit_core(marginal: Marginal, eps: float, sigma: float | None) -> Core | None:
    """The centre of the set of curves that the inliers could be. None if most values are tied."""
    edges = marginal.quantiles(np.linspace(0.02, 0.98, 25))
    tightest_half = float((edges[13:] - edges[:-13]).min())
    if sigma is None and tightest_half <= 0:
        return None
    centers = edges[4:-4]
    scales = np.array([sigma]) if sigma else tightest_half * np.geomspace(0.2, 8, 16)
    shares = _fitting_shares(marginal, edges, centers, scales)
    i, j = np.unravel_index(shares.argmax(), shares.shape)

    edges = centers[i] + scales[j] * np.arange(-4.2, 4.21, marginal.bin_width)
    centers = centers[i] + scales[j] * (0.3 + 5 * eps) * np.linspace(
        -1, 1, 3 * _GRID if sigma else 2 * _GRID
    )
    scales = scales if sigma else scales[j] * np.linspace(0.65, 1.35, _GRID)
    noise = 1 / math.sqrt(marginal.total)
    for _ in range(3):
        shares = _fitting_shares(marginal, edges, centers, scales)
        best = min(float(shares.max()), 1.0)
        # An eps far above the visible excess would only blur the answer.
        level = min(max(1 - eps, 1 - 1.5 * (1 - best)), best - noise) - 2 * noise
        belief = np.clip(shares - level, 0, noise)
        along_centers, along_scales = belief.sum(axis=1), belief.sum(axis=0)
        core = Core(
            center=float(np.average(centers, weights=along_centers)),
            scale=float(np.average(scales, weights=along_scales)),
            share=best,
        )
        centers, scales = _zoomed(centers, along_centers), _zoomed(scales, along_scales)
    return core


def _zoomed(grid: Array, belief: Array) -> Array:
    if len(grid) == 1:
        return grid
    held, step = grid[belief > 0], grid[1] - grid[0]
    return np.linspace(held[0] - step, held[-1] + step, _GRID)


def _fitting_shares(marginal: Marginal, edges: Array, centers: Array, scales: Array) -> Array:
    """For each centre and scale, the largest share that no interval's count refutes."""
    starts, ends = _intervals(len(edges) + 1)
    edges = np.concatenate([[-np.inf], edges, [np.inf]])
    below = marginal.below(edges)
    counts = np.maximum(below[ends] - below[starts], 0)
    errors = np.sqrt(counts * np.maximum(1 - counts / marginal.total, 0.05))
    room = (counts + _MARGIN * errors + 0.75 * _MARGIN**2) / marginal.total
    cdf = GAUSSIAN.cdf((edges[:, None, None] - centers[:, None]) / scales)
    return np.asarray(1 / ((cdf[ends] - cdf[starts]) / room[:, None, None]).max(axis=0))


@cache
def _intervals(bins: int) -> tuple[Indices, Indices]:
    """Runs of bins at every width: narrow ones find dents, and wide ones have little noise."""
    runs = {(0, end) for end in range(1, bins + 1)} | {(start, bins) for start in range(bins)}
    for width in (1, 2, 4, 8, 16):
        runs |= {(start, min(start + width, bins)) for start in range(0, bins, max(width // 2, 1))}
    starts, ends = np.array(sorted(runs)).T
    return starts, ends


def _under_the_curve(marginal: Marginal, core: Core) -> Array:
    """Scale each bin that clearly exceeds the curve down to it."""
    width = marginal.bin_width
    half = math.ceil(_REACH / width)
    places = (marginal.values - core.center) / (core.scale * width) + half + 1
    bins = np.clip(places, 0, 2 * half + 1).astype(np.intp)
    counts = np.bincount(bins, marginal.weights, 2 * half + 2) + 1e-9
    inside = np.diff(GAUSSIAN.cdf(np.arange(-half, half + 1) * width))
    expected = np.pad(core.share * marginal.total * inside, 1) + 1e-9
    keep = np.minimum(1, expected / counts)
    deviance = 2 * counts * (keep - 1 - np.log(keep))
    keep[np.convolve(deviance, [0.5, 1, 0.5], "same") < _SIGNIFICANT] = 1
    keep[keep < 0.05] = 0
    return np.asarray(keep[bins])
