"""What the readers and writers ask of Arrow."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from robustcvx.core.arrays import Array

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def as_matrix(columns: Sequence[Any]) -> Array:
    """Arrow's columns of floats, with NaN for nulls. `to_numpy` would import pandas, slowly."""
    batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
    return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))


def compression(path: Path) -> str | None:
    """The one that the suffix names, in either case."""
    return COMPRESSIONS.get(path.suffix.lower())


def text_output(path: Path, encoding: str = "utf-8") -> codecs.StreamWriter:
    """A new text file, compressed if its suffix asks for that."""
    # A TextIOWrapper would leave out UTF-16's byte-order mark, as the stream can't seek.
    return codecs.getwriter(encoding)(pa.output_stream(path, compression(path), 1 << 20))
