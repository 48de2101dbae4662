"""Everyday errors in a table. Each spoils random rows, whose other cells stay as they were."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_samples
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks.base import Corruption, Target
from robustcvx.datasets.options import Count, Finite

# A position from 1 among the columns of X, or the response. None is a random many-valued column.
Column: TypeAlias = Count | Literal["y"] | None
FEW_VALUES = 10  # with no more, a column may be a category or a rating scale


def wrong_unit(target: Target, *, factor: Finite = 1000.0, column: Column = None) -> Corruption:
    """One column's cells are multiplied by `factor`, as when grams are entered for kilograms."""
    return _rewritten(target, column, lambda clean: factor * clean)


def sentinel(target: Target, *, code: Finite = -999.0, column: Column = None) -> Corruption:
    """One column's cells are replaced by a code for a missing value."""
    return _rewritten(target, column, lambda clean: np.full_like(clean, code))


def shifted_column(target: Target, *, distance: Finite = 20.0, column: Column = None) -> Corruption:
    """One column's cells are moved by `distance` of that column's standard deviations."""
    return _rewritten(target, column, lambda clean: clean + distance * (clean.std() or 1.0))


def zero_rows(target: Target) -> Corruption:
    """Every cell of X is zero, as when an empty record is filled in."""
    return _with_own_y(target, np.zeros((target.budget, target.d)))


def swapped_columns(
    target: Target, *, column: Count | None = None, other: Count | None = None
) -> Corruption:
    """The cells of two columns change places."""
    if target.d < 2 or (column is not None and column == other):
        raise InputError("It needs two different columns to swap.")
    first = _index(target, column, besides=None if other is None else other - 1)
    second = _index(target, other, besides=first)
    rows = target.lookalikes()
    rows[:, [first, second]] = rows[:, [second, first]]
    return _with_own_y(target, rows)


def _rewritten(target: Target, column: Column, error: Callable[[Array], Array]) -> Corruption:
    """`error` maps a whole clean column to its spoiled form."""
    rows = target.lookalikes()
    if column == "y":
        y = target.responses()
        if np.isin(y, (-1, 1)).all():
            raise InputError('column = "y" is for a response. To spoil labels, use random_flips.')
        return Corruption(rows, y=error(y)[: target.budget])
    index = _index(target, column)
    rows[:, index] = error(_cells(target, index))[: target.budget]
    return _with_own_y(target, rows)


def _index(target: Target, column: int | None, besides: int | None = None) -> int:
    """Without a `column`, a random many-valued one, or failing that one with the most values."""
    if column is not None:
        if column > target.d:
            raise InputError(f"There is no column {column}: X has {target.d}, counted from 1.")
        return column - 1
    counts = {}
    for index in target.rng.permutation(target.d).tolist():
        if index != besides:
            counts[index] = len(np.unique(_cells(target, index)))
            if counts[index] > FEW_VALUES:
                break
    return int(max(counts, key=counts.__getitem__))


def _cells(target: Target, index: int) -> Array:
    return as_samples(target.inliers.rows[:, [index]])[:, 0]


def _with_own_y(target: Target, rows: Array) -> Corruption:
    y = target.inliers.y
    return Corruption(rows, y=None if y is None else y[: target.budget])
