"""The density filter on any loss's gradients. They are seldom Gaussian, so only groups go."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.rows import Rows, scale_rows, squared_lengths
from robustcvx.core.scaling import FAR
from robustcvx.drivers.density.filter import ROWS_PER_COLUMN, DensityFilter
from robustcvx.drivers.density.sample import WeightedSample
from robustcvx.drivers.density.table import ColumnSummary, gross

_AXES, _POWER_STEPS = 8, 5
_CAPPED = 0.1  # of the rows whose gradients are not negligible
_STEP = 3.0  # times a typical cell at the start


def gradient_weights(
    rows: Array, first: Array, beyond: Array, eps: float, rng: np.random.Generator
) -> Array:
    """The filter's weights for dense gradients, given also those at the start and past the fit.

    Where most gradients go on shrinking past the fit, as a classifier's do, those of a rare class
    keep their first size. They count as a category, or `softmax, 0/1 columns` loses some.
    """
    if rows.shape[1] > max(len(rows) / ROWS_PER_COLUMN, _AXES):
        return wide_weights(rows, eps, rng)
    moves = first != 0
    before = np.array(
        [np.median(abs(cells[cells != 0])) if cells.any() else 0 for cells in first.T]
    )
    is_shrinking = 2 * np.sum(np.abs(beyond[moves]) < np.abs(first[moves]) / 2) > moves.sum()
    table = ColumnSummary.of(rows, eps)
    steps = np.maximum(table.steps, _STEP * before * is_shrinking)
    scales = np.maximum(table.scales, steps / 2)
    sample = WeightedSample(rows, eps, 1.0, FAR, rng, scales)
    DensityFilter(sample, eps, rng, steps / scales / sample.unit).as_unknown(with_core=False)
    return sample.weights


def wide_weights(rows: Rows, eps: float, rng: np.random.Generator) -> Array:
    """The filter's weights for wide or sparse gradients, from their lengths and their top axes."""
    lengths = np.sqrt(squared_lengths(rows))
    is_active = lengths > 1e-3 * np.quantile(lengths, 1 - eps)
    kept = np.ones(len(lengths))
    if not is_active.any():
        return kept
    kept[is_active] = ~gross(lengths[is_active], int(eps * len(lengths)))
    # Uncapped, each of Enron's long mails would take an axis.
    cap = np.quantile(lengths[is_active], 1 - max(eps, _CAPPED))
    rows = scale_rows(rows, kept / np.maximum(lengths, cap))
    axes = rng.standard_normal((rows.shape[1], _AXES))
    for _ in range(_POWER_STEPS):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    sample = WeightedSample(rows @ axes, eps, 0.0, FAR, rng, None, kept)
    DensityFilter(sample, eps, rng).as_unknown(with_core=False)
    return sample.weights
