"""Grouping the rows of a DataFrame of settings.

Such a frame has a column an axis. It holds Python objects, so that a whole number stays whole, and
None where a row lacks the axis. Groups are numbered from 0, in order of first appearance.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Groups: TypeAlias = NDArray[np.intp]  # each row's group


def as_frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """A column for each key that any of the rows has."""
    frame = pd.DataFrame(list(rows), dtype=object)
    return frame.where(frame.notna(), None)


def groups_of(at: pd.DataFrame, axes: Iterable[str], within: Groups | None = None) -> Groups:
    """The rows that agree on the axes, and are in one group of `within`."""
    groups = np.zeros(len(at), np.intp) if within is None else pd.factorize(within)[0]
    for key in axes:  # as `groupby(...).ngroup()`, in a fifth of its time on a small frame
        codes, values = pd.factorize(at[key].to_numpy())
        groups = pd.factorize(groups * (len(values) + 1) + codes)[0]
    return groups


def nested(levels: Sequence[Groups]) -> Groups:
    """The rows that agree at all the levels, numbered by the first level, then the second, …"""
    return np.unique(np.column_stack(levels), axis=0, return_inverse=True)[1].ravel()


def firsts(groups: Groups) -> NDArray[np.intp]:
    """The position of each group's first row."""
    return np.unique(groups, return_index=True)[1]


def varies(at: pd.DataFrame, groups: Groups) -> NDArray[np.bool_]:
    """Whether each axis has two or more values in each group: shape (groups, axes)."""
    values = at.to_numpy()
    _, starts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    rows, axes = np.nonzero(values != values[starts[numbers]])
    found = np.zeros((len(starts), len(at.columns)), bool)
    found[numbers[rows], axes] = True
    return found


def varying_within(at: pd.DataFrame, groups: Groups) -> set[str]:
    """The axes that vary in some group."""
    return set(at.columns[np.nonzero(varies(at, groups))[1]])


def constant(at: pd.DataFrame, groups: Groups) -> pd.DataFrame:
    """A row a group, with None on the axes that vary in it."""
    values = np.where(varies(at, groups), np.array(None), at.to_numpy()[firsts(groups)])
    return pd.DataFrame(values, columns=at.columns, dtype=object)


def varying_axes(at: pd.DataFrame) -> list[str]:
    """The axes that have two or more values, of which None may be one."""
    values = at.to_numpy()
    return list(at.columns[(values != values[:1]).any(axis=0)])


def in_order(at: pd.DataFrame) -> list[str]:
    """The axes that have a value, in the order that the rows bring them."""
    return list(at.columns[pd.unique(at.notna().to_numpy().nonzero()[1])])


def is_text(values: Iterable[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def is_numeric(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def common(settings: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The entries that all the dicts share."""
    first, *others = settings
    return {key: first[key] for key in first if all(one.get(key) == first[key] for one in others)}
