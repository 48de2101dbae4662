"""Telling columns of data from row numbers, IDs and text."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import ROWS_NAMED, is_sparse
from robustcvx.core.errors import InputError
from robustcvx.datasets.files.cells import is_number, is_quantity, is_text
from robustcvx.datasets.files.samples import Dialect
from robustcvx.datasets.files.table import SAMPLED_ROWS, Table, columns_named

ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uu?id)|id[\W_].*|row_?id|level_0)|.*[a-z]I[dD]")
# One subject's ID may be on many rows, but a row's number is on one.
ROW_NUMBER_NAME = re.compile(r"(?i)index|idx|no\.?|nr\.?|#|row[\W_]?(index|names?|no|num|number)?")
# Columns of data have such names too, as "paid" does, so these count only if no value repeats.
POSSIBLE_ID_NAME = re.compile(
    r"(?i:.*(id\d*|index|idx|key|code|number|nummer|num|nr\.?|[\W_]no\.?|#)"
    r"|case|obs|observation|participant|patient|record|respondent|sample|subject)"
)
INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__")  # as pandas calls them
LEAST_COUNTED_ROWS = 4  # fewer rows than this count up by chance
LEAST_DISTINCT_ROWS = 12  # and fewer than this rise, or fill a range, by chance
MOST_POSSIBLE_IDS = 2  # more columns of distinct whole numbers are just whole-numbered data


def data_columns(
    table: Table, dialect: Dialect, apart: Sequence[int]
) -> tuple[list[int], list[str]]:
    """The columns of X, and a note for each one left out unasked."""
    n, width = table.values.shape
    dropped = {*apart, *columns_named(dialect.drop, table.names)}
    kept = set(columns_named(dialect.keep, table.names)) if width > 1 else {0}
    maybe_numbered = _start_like_numbering(table)
    chosen, notes, possible_ids = [], [], []
    for at, name in enumerate(table.names):
        if at in dropped:
            continue
        if at in kept:
            chosen.append(at)
        elif table.gaps[at] == n and _is_blank(table, at):
            notes.append(f"Left out column {name!r}, which is empty.")
        elif _identifies_rows(table, at):
            notes.append(f"Left out column {name!r}, a row index or ID (see --keep).")
        else:
            if at in maybe_numbered:
                _refuse_row_numbers(table.column(at), name, is_first=at == 0)
                possible_ids += [name] * _could_be_ids(table.column(at))
            chosen.append(at)
    _refuse_text(table, chosen)
    if not chosen:
        raise InputError(" ".join(["No column of data is left.", *notes]))
    if len(possible_ids) <= min(MOST_POSSIBLE_IDS, len(chosen) - 1):
        notes += [
            f"Used column {name!r}, whose whole numbers all differ. If they are IDs, --drop it."
            for name in possible_ids
        ]
    return chosen, notes


def text_columns(table: Table, columns: Sequence[int]) -> dict[int, str]:
    """Those that start with more words than numbers, each with its first word."""
    suspects = [at for at in columns if table.gaps[at]]
    return {
        at: next(filter(is_text, cells))
        for at, cells in zip(suspects, table.first_cells(suspects), strict=True)
        if sum(map(is_text, cells)) > sum(map(is_number, cells))
    }


def _is_blank(table: Table, at: int) -> bool:
    is_named = table.headings and table.headings[at]
    return not (is_named or any(table.cells(np.arange(table.values.shape[0]), [at])[0]))


def _identifies_rows(table: Table, at: int) -> bool:
    if table.headings is None:
        return False
    heading = table.headings[at]
    if at in table.saved_index or INDEX_NAME.fullmatch(heading):
        return True
    if not heading and not any(table.headings[:at]):  # an index may have several levels
        return at == 0 or any(table.headings)
    is_id = bool(ID_NAME.fullmatch(heading))
    if not (is_id or ROW_NUMBER_NAME.fullmatch(heading)):
        return False
    values = table.column(at)
    values = values[np.isfinite(values)]
    return not np.any(values % 1) and (is_id or len(np.unique(values)) == len(values))


def _start_like_numbering(table: Table) -> set[int]:
    """The columns that start with distinct or counting whole numbers, as little data does."""
    start = table.values[:SAMPLED_ROWS]
    candidates = np.arange(start.shape[1])
    if is_sparse(start):
        filled = np.bincount(start.indices, minlength=start.shape[1])
        candidates = np.flatnonzero(filled >= start.shape[0] - 1)
        start = start[:, candidates].toarray()
    start = np.asarray(start, dtype=float)
    ordered = np.sort(start, axis=0)
    is_whole = (ordered == np.floor(ordered)) & (np.abs(ordered) < 2.0**63)
    is_distinct = (ordered[1:] > ordered[:-1]).all(axis=0)
    return set(candidates[is_whole.all(axis=0) & (is_distinct | _mostly_counts(start))].tolist())


def _mostly_counts(values: Array) -> Mask:
    """By column, whether it goes up by one three times in four, as tables put end to end do."""
    return np.asarray(4 * (values[1:] == values[:-1] + 1).sum(axis=0) >= 3 * len(values))


def _could_be_ids(column: Array) -> bool:
    is_natural = len(column) > LEAST_COUNTED_ROWS and (column >= 0).all()
    return bool(
        is_natural and (column == np.floor(column)).all() and np.diff(np.sort(column)).all()
    )


def _refuse_row_numbers(column: Array, name: str, *, is_first: bool) -> None:
    values = column[np.isfinite(column)]
    if len(values) < LEAST_COUNTED_ROWS or np.any(values % 1):
        return
    steps = np.diff(values)
    # A saved index still rises if rows were filtered, and fills its range if they were shuffled.
    was_counting = len(values) >= LEAST_DISTINCT_ROWS and (
        (is_first and (steps > 0).all())
        or (np.diff(np.sort(values)) == 1).all()
        or _mostly_counts(values)
        or (POSSIBLE_ID_NAME.fullmatch(name) and _could_be_ids(values))
    )
    if was_counting or (steps == 1).all():
        start = ", ".join(f"{value:.0f}" for value in values[:3])
        raise InputError(
            f"Column {name!r} runs {start}, …, like row numbers or IDs. Leave it out with "
            f"--drop {shlex.quote(name)}, or use it as data with --keep {shlex.quote(name)}."
        )


def _refuse_text(table: Table, columns: list[int]) -> None:
    worded = text_columns(table, columns)
    if worded:
        shown = list(worded)[:ROWS_NAMED]
        found = ", ".join(f"{table.names[at]!r} (such as {worded[at][:40]!r})" for at in shown)
        more = f" and {len(worded) - len(shown)} more" * (len(worded) > len(shown))
        remedy = " ".join(f"--drop {shlex.quote(table.names[at])}" for at in shown)
        if all(map(is_quantity, worded.values())):
            raise InputError(
                f"A unit or a sign stands beside the numbers in column {found}{more}. Save them "
                f"as plain numbers (in a spreadsheet, format them as General), or use {remedy}"
            )
        raise InputError(f"Text, not numbers, in column {found}{more}. Leave it out with {remedy}")
