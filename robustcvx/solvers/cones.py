"""Products of cones in SCS's order and packing, with NumPy alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.psd import psd_factor

_INTERIOR = {"exponential": (-3, 3, 3), "power": (2, 2, 0)}  # inside each cone and its dual
_BISECTIONS = 50


@dataclass(frozen=True)
class Cones:
    """The cone K of Ax + s = b, s ∈ K: how many rows or blocks each kind has."""

    zero: int
    nonnegative: int
    second_order: tuple[int, ...]
    semidefinite: tuple[int, ...]
    exponential: int
    power: tuple[float, ...]

    @property
    def linear(self) -> int:
        """How many rows are equalities and linear inequalities. They come first."""
        return self.zero + self.nonnegative

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each cone has. A linear row is a cone of its own."""
        triangles = [side * (side + 1) // 2 for side in self.semidefinite]
        curved = [*self.second_order, *triangles] + [3] * (self.exponential + len(self.power))
        return np.concatenate([np.ones(self.linear, np.intp), np.array(curved, np.intp)])

    @cached_property
    def length(self) -> int:
        """How many rows there are."""
        return int(self.sizes.sum())

    def for_scs(self) -> dict[str, Any]:
        """The cone as SCS takes it."""
        sizes = {"z": self.zero, "l": self.nonnegative, "ep": self.exponential}
        return sizes | {"q": [*self.second_order], "s": [*self.semidefinite], "p": [*self.power]}

    def into_dual(self, y: Array) -> Array:
        """The projection on the dual cone. For exponential and power cones, just a near point."""
        inside = y.copy()
        inside[self.zero : self.linear] = np.maximum(y[self.zero : self.linear], 0)
        if self.second_order:
            heads, tails = self._heads_and_tails(y)
            raised = np.maximum(np.maximum(heads, (heads + tails) / 2), 0)
            shares = np.repeat(np.minimum(raised / np.maximum(tails, 1e-30), 1), self.second_order)
            inside[self.linear : self.linear + len(shares)] *= shares
            inside[self.heads] = raised
        for kind, size, block in self._blocks(inside):
            if kind == "semidefinite":
                factor = psd_factor(unpacked(block, int(size)))
                block[:] = packed(factor @ factor.T)
            elif kind == "exponential":
                block[:] = _into_dual_exponential(block)
            else:
                u, v = block[:2] = np.maximum(block[:2], 0)
                limit = (u / size) ** size * (v / (1 - size)) ** (1 - size)
                block[2] = np.clip(block[2], -limit, limit)
        return inside

    def excess(self, s: Array) -> Array:
        """For each cone, a convex function of s that is positive outside it and negative inside."""
        heads, tails = self._heads_and_tails(s)
        rest = [
            -np.linalg.eigvalsh(unpacked(block, int(size)))[0]
            if kind == "semidefinite"
            else _shift_into(kind, size, block)
            for kind, size, block in self._blocks(s)
        ]
        linear = [np.abs(s[: self.zero]), -s[self.zero : self.linear]]
        return np.concatenate([*linear, tails - heads, rest])

    def interior_point(self) -> Array:
        """A vector e inside the cone, with e·s ≥ ‖s‖ for every s in it; 0 on the equalities."""
        e = np.zeros(self.length)
        e[self.zero : self.linear], e[self.heads] = 1, math.sqrt(2)
        for kind, size, block in self._blocks(e):
            block[:] = packed(np.eye(int(size))) if kind == "semidefinite" else _INTERIOR[kind]
        return e

    @cached_property
    def heads(self) -> Indices:
        """The row of t in each second-order block (t, z)."""
        sizes = np.array(self.second_order, np.intp)
        return self.linear + np.cumsum(sizes) - sizes

    def _heads_and_tails(self, vector: Array) -> tuple[Array, Array]:
        """t and ‖z‖ of each second-order block (t, z)."""
        squares = vector[: self.linear + sum(self.second_order)] ** 2
        squares[self.heads] = 0
        return vector[self.heads], np.sqrt(np.add.reduceat(squares, self.heads))

    def _blocks(self, vector: Array) -> Iterator[tuple[str, float, Array]]:
        """(kind, side or exponent, view) for each block after the second-order cones."""
        layout: list[tuple[str, float, int]] = []
        layout += [("semidefinite", side, side * (side + 1) // 2) for side in self.semidefinite]
        layout += [("exponential", 0, 3)] * self.exponential
        layout += [("power", exponent, 3) for exponent in self.power]
        start = self.linear + sum(self.second_order)
        for kind, size, length in layout:
            yield kind, size, vector[start : start + length]
            start += length


def packed(matrix: Array) -> Array:
    """A symmetric matrix's upper triangle, scaled so that inner products are kept."""
    cells, _, scales = packing(len(matrix))
    return np.multiply(matrix.take(cells), scales, dtype=np.result_type(matrix, np.float32))


def unpacked(vector: Array, side: int) -> Array:
    """The inverse of `packed`."""
    _, places, scales = packing(side)
    return np.asarray(np.divide(vector, scales, dtype=vector.dtype).take(places))


@lru_cache(maxsize=8)
def packing(side: int) -> tuple[Indices, Indices, Array]:
    """Each packed entry's cell in the flat matrix, each cell's packed entry, and the scales."""
    rows, columns = np.triu_indices(side)
    places = np.empty((side, side), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows * side + columns, places, np.where(rows == columns, 1, math.sqrt(2))


def _into_dual_exponential(point: Array) -> Array:
    u, v, w = point
    candidates = [np.array([0, max(v, 0), max(w, 0)])]
    if u < 0 and v > 100 * u:
        candidates.append(np.array([u, v, max(w, -u * math.exp(v / u - 1))]))
    return min(candidates, key=lambda candidate: float(np.linalg.norm(candidate - point)))


def _shift_into(kind: str, exponent: float, point: Array) -> float:
    """The least multiple of e that moves a point into an exponential or power cone."""
    entries = list(zip(point.tolist(), _INTERIOR[kind], strict=True))
    low, high = -math.hypot(*point), math.hypot(*point)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        x, y, z = (entry + middle * step for entry, step in entries)
        if kind == "exponential":
            is_inside = min(y, z) > 0 and x <= y * math.log(z / y)
        else:
            is_inside = min(x, y) > 0 and abs(z) <= x**exponent * y ** (1 - exponent)
        low, high = (low, middle) if is_inside else (middle, high)
    return high
