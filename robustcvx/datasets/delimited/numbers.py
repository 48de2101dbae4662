"""Turning cells into numbers, with the one decimal mark that fits them all."""

from contextlib import suppress

import numpy as np

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import ROWS_NAMED, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.delimited.cells import number
from robustcvx.datasets.delimited.columns import Column
from robustcvx.datasets.delimited.sheet import Sheet


def as_numbers(sheet: Sheet, columns: list[Column], decimal: str | None) -> Array:
    """The columns' values, shape (n, d). Raises for cells that are missing or ambiguous."""
    require_known("decimal mark", [decimal or "."], ".,")
    # Files with semicolons come from places where 1.234 may mean 1234.
    if decimal == "." or (decimal is None and sheet.delimiter != ";"):
        with suppress(ValueError):
            plain = np.array([column.cells for column in columns], dtype=float).T
            if np.isfinite(plain).all() and not any("_" in "".join(c.cells) for c in columns):
                return np.ascontiguousarray(plain)

    def name(where: Mask, most: int = 1) -> str:
        places = [
            f"{columns[j].cells[i]!r} on line {sheet.lines[i]}, column {columns[j].name!r}"
            for i, j in np.argwhere(where)[:most]
        ]
        return "; ".join(places)

    readings = [_read(columns, mark) for mark in decimal or ".,"]
    unreadable = np.all([~np.isfinite(reading) for reading in readings], axis=0)
    if unreadable.any():
        raise InputError(
            f"Cells that are missing or not finite numbers ({unreadable.sum()} in all): "
            f"{name(unreadable, ROWS_NAMED)}. Fill them, delete their rows, or --drop the column."
        )
    complete = [reading for reading in readings if np.isfinite(reading).all()]
    if not complete:
        commas, points = (name(~np.isfinite(reading)) for reading in readings)
        raise InputError(f"The decimal mark is a comma in {commas}, but a point in {points}.")
    differing = complete[0] != complete[-1]
    if differing.any():
        raise InputError(
            f"The mark in {name(differing)} could be a decimal mark or separate thousands. "
            f"Name the decimal mark with --decimal . or --decimal ,"
        )
    return complete[0]


def _read(columns: list[Column], decimal: str) -> Array:
    """NaN where a cell is no number with this decimal mark."""
    values = [[number(cell, decimal) for cell in column.cells] for column in columns]
    return np.ascontiguousarray(np.array(values, dtype=float).T)
