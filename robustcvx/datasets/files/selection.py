"""From a file's table to samples: X, y, and notes on all that was left out."""

import unicodedata
from typing import Any

import numpy as np

from robustcvx.core.arrays import Mask
from robustcvx.core.errors import InputError
from robustcvx.core.moments import row_blocks
from robustcvx.datasets.files.cells import BOOLEAN, NO_LABEL
from robustcvx.datasets.files.columns import data_columns, text_columns
from robustcvx.datasets.files.rows import CELLS_NAMED, incomplete_rows, named_cell, sample_rows
from robustcvx.datasets.files.samples import Dialect, Samples
from robustcvx.datasets.files.table import Table, columns_named


def select_samples(table: Table, dialect: Dialect, target: str | None, labels: bool) -> Samples:
    """The table's data. It uses the table up."""
    if 0 in table.values.shape:
        raise InputError(f"It holds no numbers: its shape is {table.values.shape}.")
    apart = [] if target is None or table.target else [_target_column(table, target)]
    columns, notes = data_columns(table, dialect, apart)
    used, on_summaries = sample_rows(table, columns)
    notes += on_summaries
    incomplete, examples = incomplete_rows(table, columns, used)
    y = None
    if target is not None:
        holder, at = (table.target, 0) if table.target else (table, apart[0])
        y, lacking, more = (_labels if labels else _responses)(holder, at, used)
        incomplete, examples = incomplete | lacking, examples + more
    if incomplete.any():
        notes.append(_note_on_gaps(incomplete, used, examples, dialect.drop_missing))
        used &= ~incomplete
    return Samples(
        y=None if y is None else y[used],
        columns=[table.names[at] for at in columns],
        lines=None if table.lines is None else table.lines[used].tolist(),
        notes=(*table.notes, *notes),
        is_used=used,
        copy_rows=table.copy_rows,
        X=_submatrix(table, used, columns),
    )


def _target_column(table: Table, target: str) -> int:
    first, *others = columns_named([target], table.names)
    if others:
        raise InputError(f"Several columns are named {target!r}. Give --target a position from 1.")
    return first


def _responses(table: Table, at: int, among: Mask) -> tuple[Any, Mask, list[str]]:
    for word in text_columns(table, [at]).values():
        raise InputError(
            f"The target {table.names[at]!r} holds text (such as {word!r}), but this task needs "
            f"numbers. For class labels, use --task classification."
        )
    return table.column(at), *incomplete_rows(table, [at], among)


def _labels(table: Table, at: int, among: Mask) -> tuple[Any, Mask, list[str]]:
    """Numbers, unless a label is written as a word."""
    y: Any = table.column(at)
    # In a text, True and False are 1 and 0 as data, but as labels they stay words.
    start = [] if table.lines is None else table.first_cells([at])[0]
    is_boolean = any(cell.lower() in BOOLEAN for cell in start)
    if not (table.gaps[at] or is_boolean):
        return y, np.zeros_like(among), []
    (cells,) = table.cells(np.arange(len(y)), [at])
    lacking = np.array([cell.lower() in NO_LABEL for cell in cells]) & among
    if is_boolean or not np.isfinite(y[among & ~lacking]).all():
        y = np.array([unicodedata.normalize("NFC", cell) for cell in cells])
    firsts = np.flatnonzero(lacking)[:CELLS_NAMED].tolist()
    return y, lacking, [named_cell(table, cells[row], row, at) for row in firsts]


def _note_on_gaps(incomplete: Mask, among: Mask, examples: list[str], may_drop: bool) -> str:
    count, total = incomplete.sum(), among.sum()
    found = (
        f"{count} of {total} rows, with cells that are missing or not finite numbers: "
        f"{'; '.join(examples)}{'; …' * int(count > len(examples))}"
    )
    if count == total:
        raise InputError(f"No row is complete. There are {found}. Fill them, or --drop the column.")
    if not may_drop:
        raise InputError(
            f"Can't use {found}. Fill them, leave those rows out with --drop-missing, or --drop "
            f"the column."
        )
    return f"Left out {found}."


def _submatrix(table: Table, rows: Mask, columns: list[int]) -> Any:
    """These rows and columns, with no second copy of a table that was built in memory."""
    values, shape = table.values, (int(rows.sum()), len(columns))
    if shape == values.shape:
        return values
    if not isinstance(values, np.ndarray):
        return values[rows][:, columns]
    cells = values.reshape(-1) if table.is_scratch else np.empty(np.prod(shape), values.dtype)
    filled = 0
    for block in row_blocks(*values.shape):
        part = values[block][rows[block]].take(columns, axis=1)
        cells[filled : filled + part.size] = part.ravel()
        filled += part.size
    return cells[:filled].reshape(shape)
