"""Reading a Parquet file."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from robustcvx.core.arrays import Indices, Mask
from robustcvx.datasets.files.arrow import as_matrix
from robustcvx.datasets.files.table import Table, read_as

COLUMNS_AT_ONCE = 8  # so that Arrow's copy of the data stays small


def read_parquet(path: Path) -> Table:
    """Its columns. Dates, lists and the like count as text."""
    with read_as("a Parquet file"), pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        names = schema.names
        values = np.empty((file.metadata.num_rows, len(names)))
        for start in range(0, len(names), COLUMNS_AT_ONCE):
            group = names[start : start + COLUMNS_AT_ONCE]
            stored = file.read(group)
            numbers = [_numbers(stored[name].combine_chunks()) for name in group]
            values[:, start : start + len(group)] = as_matrix(numbers)
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    return Table(
        values,
        partial(_cells, path, names),
        partial(_copy_rows, path),
        headings=names,
        saved_index=[at for at, name in enumerate(names) if name in index],
        is_scratch=True,
    )


def _numbers(column: Any) -> Any:
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.float64(), safe=False)
    return pa.nulls(len(column), pa.float64())


def _cells(path: Path, names: list[str], rows: Indices, columns: Sequence[int]) -> list[list[str]]:
    if not columns:
        return []
    with pq.ParquetFile(path) as file:
        stored = file.read([names[at] for at in columns]).slice(0, int(rows[-1]) + 1)
    found = (stored[names[at]].to_pylist() for at in columns)
    return [["" if cells[row] is None else str(cells[row]) for row in rows] for cells in found]


def _copy_rows(path: Path, output: Path, kept: Mask) -> None:
    """With Arrow alone, since pandas would turn whole numbers with a null into floats."""
    with pq.ParquetFile(path) as file:
        stored = _with_index_column(file.read())
    # Runs of kept rows are sliced, since Arrow can't filter every type, such as a string view.
    runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    rows = pa.concat_tables([stored[:0], *(stored[start:stop] for start, stop in runs)])
    pq.write_table(rows.combine_chunks(), output)


def _with_index_column(stored: Any) -> Any:
    """pandas saves a range index as metadata, which holds only while every row is there."""
    saved = stored.schema.pandas_metadata or {}
    match saved.get("index_columns"):
        case [{"name": name, "start": start, "stop": stop, "step": step}]:
            index = np.arange(start, stop, step)
        case _:
            return stored
    if len(index) != len(stored):  # pandas ignores it too
        return stored
    field = "__index_level_0__"
    saved["index_columns"] = [field]
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    saved["columns"].append({"name": name, "field_name": field, **types})
    metadata = stored.schema.metadata | {b"pandas": json.dumps(saved)}
    return stored.append_column(field, [index]).replace_schema_metadata(metadata)
