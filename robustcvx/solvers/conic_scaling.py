"""Units in which a conic form's variables and slacks are of about size 1."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.cones import packing
from robustcvx.solvers.dual_bound import ConicForm


@dataclass(frozen=True, eq=False)
class Scaling:
    """A form in which variables and slacks are of about unit size.

    Attributes:
        units: Hᵢⱼ is unitsᵢ unitsⱼ Gᵢⱼ, which keeps it PSD.
        columns: The old x is this times the new.
        rows: The old s is this times the new.
    """

    form: ConicForm
    units: Array
    columns: Array
    rows: Array


def scaled(form: ConicForm) -> Scaling:
    """Measure each Hᵢᵢ by its tightest bound, so that a loose bound sets no scale."""
    size, end, blocks = form.packed_size, form.cones.length, form.blocks
    cells, places, _ = packing(form.side)
    limits = np.concatenate([form.b[:end], form.balls.radii[blocks[end:] - len(form.cones.sizes)]])
    slopes = form.entries.copy()
    is_two_sided = (form.rows < form.cones.zero) | (form.rows >= end)
    slopes[is_two_sided] = np.abs(slopes[is_two_sided])
    limits[: form.cones.zero] = np.abs(limits[: form.cones.zero])

    def bounds(is_used: Any, is_blocking: Any) -> Array:
        """By column, the least limit over slope among rows with no blocking entry."""
        is_open = (limits > 0) & (np.bincount(form.rows[is_blocking], minlength=len(limits)) == 0)
        is_used = is_used & (slopes > 0) & is_open[form.rows]
        least = np.full(form.width, np.inf)
        np.minimum.at(least, form.columns[is_used], limits[form.rows[is_used]] / slopes[is_used])
        return least

    is_diagonal, is_auxiliary = np.isin(form.columns, np.diag(places)), form.columns >= size
    squares = bounds(is_diagonal, is_auxiliary | (is_diagonal & (slopes < 0)))[np.diag(places)]
    is_known = np.isfinite(squares)
    units = np.sqrt(np.where(is_known, squares, squares[is_known].max(initial=0) or 1))
    columns = np.concatenate([np.outer(units, units).take(cells), np.zeros(form.width - size)])
    # Variables that are tied to H by constraints with no constant may bound it more tightly.
    _propagate_sizes(form, columns, (_largest(blocks, np.abs(form.b)) == 0)[blocks])
    is_tied = is_auxiliary & (columns[form.columns] > 0)
    ratios = bounds(is_tied, slopes < 0) / np.where(columns > 0, columns, 1)
    if np.isfinite(ratio := ratios.min()) and (ratio < 1 or not is_known.any()):
        units, columns = units * np.sqrt(ratio), columns * ratio
    _propagate_sizes(form, columns, np.ones(len(blocks), bool))
    columns[columns == 0] = 1

    entries = form.entries * columns[form.columns]
    rows = np.maximum(_largest(form.rows, np.abs(entries), len(blocks)), np.abs(limits))
    by_block = _largest(blocks, rows)
    by_block[by_block == 0] = 1
    rows, radii = by_block[blocks], form.balls.radii / by_block[len(form.cones.sizes) :]
    balls = replace(form.balls, radii=radii)
    form = replace(form, entries=entries / rows[form.rows], b=form.b / rows, balls=balls)
    return Scaling(form, units, columns, rows)


def _propagate_sizes(form: ConicForm, columns: Array, is_used: Any) -> None:
    """Give each variable of unknown size, 0, the least at which it matters in a used block."""
    blocks, sizes = form.blocks[form.rows], np.abs(form.entries)
    while not columns.all():
        known = _largest(blocks, sizes * columns[form.columns])[blocks]
        is_new = (columns[form.columns] == 0) & (known > 0) & is_used[form.rows]
        if not is_new.any():
            return
        inverses = _largest(form.columns[is_new], sizes[is_new] / known[is_new], form.width)
        columns[inverses > 0] = 1 / inverses[inverses > 0]


def _largest(labels: Indices, values: Array, count: int = 0) -> Array:
    """The largest of the non-negative values with each label."""
    largest = np.zeros(max(count, labels.max(initial=-1) + 1))
    np.maximum.at(largest, labels, values)
    return largest
