"""Products of cones in SCS's order and packing, with NumPy alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array

_GAUGES = {"nonnegative": (1,), "exponential": (-3, 3, 3), "power": (2, 2, 0)}


@dataclass(frozen=True)
class Cones:
    """The cone K of Ax + s = b, s ∈ K: how many rows or blocks each kind has."""

    zero: int
    nonnegative: int
    second_order: tuple[int, ...]
    semidefinite: tuple[int, ...]
    exponential: int
    power: tuple[float, ...]

    def into_dual(self, y: Array) -> Array:
        """A point of the dual cone that is near y if y is near the cone."""
        inside = y.copy()
        for kind, size, block in self._blocks(inside):
            if kind == "nonnegative":
                np.maximum(block, 0, out=block)
            elif kind == "second_order":
                block[0] = max(block[0], math.sqrt(block[1:] @ block[1:]))
            elif kind == "semidefinite":
                values, axes = np.linalg.eigh(unpacked(block, int(size)))
                block[:] = packed(axes * np.maximum(values, 0) @ axes.T)
            elif kind == "exponential":
                block[:] = _into_dual_exponential(block)
            else:
                u, v = block[:2] = np.maximum(block[:2], 0)
                limit = (u / size) ** size * (v / (1 - size)) ** (1 - size)
                block[2] = np.clip(block[2], -limit, limit)
        return inside

    def distance_to_dual(self, y: Array) -> float:
        """At least the distance from y to the dual cone."""
        return float(np.linalg.norm(y - self.into_dual(y)))

    def gauge(self, length: int) -> Array:
        """A vector e with e·s ≥ ‖s‖ for every s in the cone."""
        e = np.zeros(length)
        for kind, size, block in self._blocks(e):
            if kind == "second_order":
                block[0] = math.sqrt(2)
            elif kind == "semidefinite":
                block[:] = packed(np.eye(int(size)))
            else:
                block[:] = _GAUGES[kind]
        return e

    def _blocks(self, vector: Array) -> Iterator[tuple[str, float, Array]]:
        """(kind, side or exponent, view) for each block but the zero cone's."""
        layout: list[tuple[str, float, int]] = [("nonnegative", 0, self.nonnegative)]
        layout += [("second_order", size, size) for size in self.second_order]
        layout += [("semidefinite", side, side * (side + 1) // 2) for side in self.semidefinite]
        layout += [("exponential", 0, 3)] * self.exponential
        layout += [("power", exponent, 3) for exponent in self.power]
        start = self.zero
        for kind, size, length in layout:
            yield kind, size, vector[start : start + length]
            start += length


def packed(matrix: Array) -> Array:
    """A symmetric matrix's upper triangle, scaled so that inner products are kept."""
    rows, columns = np.triu_indices(len(matrix))
    return np.asarray(matrix[rows, columns] * np.where(rows == columns, 1, math.sqrt(2)))


def unpacked(vector: Array, side: int) -> Array:
    """The inverse of `packed`."""
    rows, columns = np.triu_indices(side)
    matrix = np.empty((side, side))
    entries = vector / np.where(rows == columns, 1, math.sqrt(2))
    matrix[rows, columns] = matrix[columns, rows] = entries
    return matrix


def _into_dual_exponential(point: Array) -> Array:
    u, v, w = point
    candidates = [np.array([0, max(v, 0), max(w, 0)])]
    if u < 0 and v > 100 * u:
        candidates.append(np.array([u, v, max(w, -u * math.exp(v / u - 1))]))
    return min(candidates, key=lambda candidate: float(np.linalg.norm(candidate - point)))
