"""Upper bounds on max ⟨S, H⟩ over a conic set, rebuilt from a dual point with NumPy alone."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.cones import Cones, packed, unpacked
from robustcvx.solvers.group_balls import GroupBalls

_ROUNDING = 1e-11  # of the largest term in a sum that should vanish


@dataclass(frozen=True, eq=False)
class ConicForm:
    """{G ⪰ 0 : Ax + s = b, s ∈ K × B}, where x is G, packed, and then the auxiliary variables.

    K is a product of cones, and B one of balls. A is held as its non-zero entries, so that a bound
    needs no SciPy.
    """

    side: int
    width: int
    rows: Indices
    columns: Indices
    entries: Array
    b: Array
    cones: Cones
    balls: GroupBalls

    @property
    def packed_size(self) -> int:
        """How many of the variables are entries of G."""
        return self.side * (self.side + 1) // 2

    def packed(self, G: Array) -> Array:
        """The x with this G, and 0 for the auxiliary variables."""
        return np.pad(packed(G), (0, self.width - self.packed_size))

    def unpacked(self, x: Array) -> Array:
        """The G of x."""
        return unpacked(x[: self.packed_size], self.side)

    def matrix(self) -> Any:
        """A, as a sparse array."""
        from scipy.sparse import csr_array

        return csr_array((self.entries, (self.rows, self.columns)), (len(self.b), self.width))

    @cached_property
    def blocks(self) -> Indices:
        """The cone or ball that each row belongs to."""
        sizes = self.cones.sizes
        in_balls = len(sizes) + self.balls.owners[self.balls.groups]
        return np.concatenate([np.repeat(np.arange(len(sizes)), sizes), in_balls])

    @cached_property
    def is_lifted(self) -> NDArray[np.bool_]:
        """Which rows lie in a nonlinear cone that holds an auxiliary variable."""
        is_lifted = np.isin(self.blocks, self.blocks[self.rows[self.columns >= self.packed_size]])
        is_lifted[: self.cones.linear] = is_lifted[self.cones.length :] = False
        return is_lifted

    def into_dual(self, y: Array) -> Array:
        """y, with its entries for K moved into the dual cone."""
        end = self.cones.length
        return np.concatenate([self.cones.into_dual(y[:end]), y[end:]])

    def majorant(self, y: Array) -> tuple[Array, float, float]:
        """M, c and δ with ⟨M, G⟩ ≤ c + δ‖s‖ on the set, where s has only the lifted rows.

        (Aᵀy)·x = b·y - y·s. On the balls -y·s is at most their support function, and on the cones
        it is at most ‖s‖ times y's distance from the dual cone. The other rows of y are moved into
        that cone. Unless the auxiliary terms of Aᵀy then cancel, c is infinite.
        """
        inside = self.into_dual(y)
        y = np.where(self.is_lifted, y, inside)
        terms = self.entries * y[self.rows]
        adjoint = np.bincount(self.columns, terms, minlength=self.width).astype(float)
        M = self.unpacked(adjoint)
        leftover = np.abs(adjoint[self.packed_size :]).max(initial=0)
        if leftover > _ROUNDING * np.abs(terms).max(initial=0):
            return M, math.inf, 0.0
        bound = float(self.b @ y) + self.balls.support(y[self.cones.length :])
        return M, bound, float(np.linalg.norm(y - inside))


@dataclass(frozen=True, eq=False)
class DualBound:
    """Bounds ⟨S, H⟩ for any S and every H ⪰ 0 of the set. It is tight near the S that y solved.

    Attributes:
        units: The form is in G, with Hᵢⱼ = unitsᵢ unitsⱼ Gᵢⱼ. G omits the coordinates of unit 0.
        y: Nearly a point of the dual cone.
        largest_slack: A bound on ‖s‖ over the set, on the lifted rows.
        largest_trace: A bound on tr G over the set. It multiplies λmax(S - M), for the majorant M.
    """

    form: ConicForm
    units: Array
    y: Array
    largest_slack: float
    largest_trace: float

    def __call__(self, S: Array) -> float:
        M, bound, distance = self.form.majorant(self.y)
        beyond = float(np.linalg.eigvalsh(in_units(S, self.units) - M)[-1])
        for_slack = distance * self.largest_slack if distance else 0.0  # the latter may be infinite
        return bound + for_slack + self.largest_trace * max(0.0, beyond)


def in_units(S: Array, units: Array) -> Array:
    """The matrix whose inner product with G is ⟨S, H⟩."""
    used = np.flatnonzero(units)
    return np.asarray(S.take(used, axis=0).take(used, axis=1) * np.outer(units[used], units[used]))
