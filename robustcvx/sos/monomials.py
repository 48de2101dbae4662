"""Sets of monomials, as arrays with a row of exponents for each."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robustcvx.core.arrays import Indices
from robustcvx.core.errors import InputError, TooLargeError

Exponents: TypeAlias = NDArray[np.int16]

MAX_EXPONENT = 10_000  # a sum of three still fits in 16 bits
MAX_BYTES = 4e9
LARGE_SIDE = 40  # past this, ADMM is much faster than an interior-point method


def as_exponents(values: ArrayLike, count: int) -> Exponents:
    """A checked copy of a table of exponents in `count` variables."""
    try:
        table = np.asarray(values)
    except ValueError:
        raise InputError(f"Each row of exponents must have {count} entries.") from None
    if table.ndim != 2 or table.shape[1] != count or table.dtype.kind not in "iuf":
        raise InputError(
            f"Exponents must be whole numbers with a row a monomial and {count} columns; "
            f"got shape {table.shape} and type {table.dtype}."
        )
    if table.size and not (
        0 <= table.min() <= table.max() <= MAX_EXPONENT
        and (table.dtype.kind != "f" or (table == table.round()).all())
    ):
        raise InputError(f"Exponents must be whole numbers from 0 to {MAX_EXPONENT:,}.")
    return table.astype(np.int16)


def require_memory(size: int, what: str, advice: str = "") -> None:
    """Refuse a job of `size` bytes that is past the limit."""
    if size > MAX_BYTES:
        raise TooLargeError(
            f"{what} and need about {size // 10**9:,} GB; the limit is "
            f"{MAX_BYTES / 1e9:.0f} GB. {advice}".strip()
        )


def group(exponents: Exponents, *labels: NDArray[Any]) -> tuple[Indices, Indices]:
    """One position for each distinct row, in sorted order, and each row's rank among those."""
    keys = list(labels)
    bits = max(int(exponents.max(initial=0)).bit_length(), 1)
    width = 63 // bits
    for start in range(0, max(exponents.shape[1], 1), width):  # sort words, not columns
        columns = exponents[:, start : start + width]
        keys.append(np.einsum("ij,j->i", columns, 1 << bits * np.arange(columns.shape[1])))
    order = np.lexsort(keys)
    fresh = np.arange(len(order)) == 0
    for key in keys:
        fresh[1:] |= np.diff(key[order]) != 0
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(fresh) - 1
    return order[fresh], ranks


def locate(wanted: Exponents, table: Exponents) -> Indices:
    """The position in `table` of each wanted monomial, or -1."""
    firsts, ranks = group(np.concatenate([table, wanted]))
    positions = np.full(len(firsts), -1)
    positions[ranks[: len(table)]] = np.arange(len(table))
    return positions[ranks[len(table) :]]


def products(left: Exponents, right: Exponents) -> Exponents:
    """Every product of a left and a right monomial, the right one changing fastest."""
    return (left[:, None] + right).reshape(len(left) * len(right), left.shape[1])


def count_monomials(caps: Sequence[int], lowest: int, highest: int) -> int:
    """How many monomials `list_monomials` would give, without listing them."""
    if highest < 0:
        return 0
    counts = [1] + [0] * highest
    for cap in caps:
        running = [0, *itertools.accumulate(counts)]
        counts = [running[k + 1] - running[max(k - cap, 0)] for k in range(highest + 1)]
    return sum(counts[lowest:])


def list_monomials(caps: Sequence[int], lowest: int, highest: int) -> Exponents:
    """The monomials with a degree in the range and no exponent above its cap, lowest first."""
    level = np.zeros((1, len(caps)), np.int16)
    levels, remaining = [level[:0]], np.cumsum(caps[::-1])[::-1]
    last = np.zeros(1, np.intp)  # raising only the last variable or a later one avoids repeats
    for degree in range(highest + 1):
        if degree >= lowest:
            levels.append(level)
        if degree < highest:
            can_grow = (np.arange(len(caps)) >= last[:, None]) & (level < caps)
            parents, last = np.nonzero(can_grow & (remaining - level >= lowest - degree))
            level = level[parents]
            level[np.arange(len(level)), last] += 1
    return np.concatenate(levels)
