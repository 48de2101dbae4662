"""What an estimate's weights say about the file's rows."""

from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import is_sparse
from robustcvx.core.scaling import distances_from
from robustcvx.datasets import Samples

KEPT_SHARE = 0.5  # of the typical weight
ROWS_SHOWN = 10


def kept_rows(weights: Array) -> Mask:
    """The rows with at least half the typical weight, which is the weights' weighted median."""
    ordered = np.sort(weights)
    typical = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    return np.asarray(weights >= KEPT_SHARE * typical)


def on_file_rows(values: Any, samples: Samples, unused: Any) -> Any:
    """One entry a row of the file, from one a row of X."""
    spread = np.full(len(samples.is_used), unused)
    spread[samples.is_used] = values
    return spread


def least_weight(weights: Array, samples: Samples, center: Array | None) -> list[dict[str, Any]]:
    """The lightest rows, and among equally light ones the farthest from the centre."""
    is_placed = center is not None and not is_sparse(samples.X)
    distances = distances_from(samples.X, np.asarray(center)) if is_placed else 0 * weights
    in_file = np.flatnonzero(samples.is_used)
    return [
        {
            "row": int(in_file[row]),
            "line": samples.lines and samples.lines[row],
            "weight": float(weights[row]),
        }
        for row in np.lexsort((-distances, weights))[:ROWS_SHOWN].tolist()
        if weights[row] < (1 - 1e-9) * weights.max()
    ]
