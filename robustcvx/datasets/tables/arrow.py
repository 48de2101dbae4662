"""From Arrow to NumPy. Arrow's own `to_numpy` imports pandas, which doubles a small run's time."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustcvx.core.arrays import Array


def as_floats(column: Any) -> Array:
    """An Arrow array's numbers, with NaN for nulls. Raises `pa.ArrowInvalid` for other text."""
    if column.null_count:
        return scattered(as_floats(pc.drop_null(column)), pc.is_valid(column))
    return np.asarray(_view(pc.cast(column, pa.float64(), safe=False), np.float64))


def scattered(values: Array, mask: Any) -> Array:
    """The values where an Arrow mask is true, and NaN elsewhere."""
    spread = np.full(len(mask), np.nan)
    spread[_view(pc.cast(mask, pa.uint8()), np.bool_)] = values
    return spread


def _view(column: Any, dtype: type) -> Any:
    return np.frombuffer(column.buffers()[1] or b"", dtype, column.offset + len(column))[
        column.offset :
    ]
