"""Upper bounds on max ⟨S, H⟩ over a conic set, rebuilt from a dual point with NumPy alone."""

import math
from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.cones import Cones, unpacked

_ROUNDING = 1e-10  # of the largest term in a sum that should vanish


@dataclass(frozen=True, eq=False)
class ConicForm:
    """{H : Ax + s = b, s ∈ K}, where x is H, packed, and then the auxiliary variables.

    A is held as its non-zero entries, so that it needs no SciPy.
    """

    side: int
    rows: Indices
    columns: Indices
    entries: Array
    b: Array
    cones: Cones

    @property
    def packed_size(self) -> int:
        """How many of the variables are entries of H."""
        return self.side * (self.side + 1) // 2

    def majorant(self, y: Array, largest_slack: float) -> tuple[Array, float]:
        """M and c with ⟨M, H⟩ ≤ c on the set, for a y whose auxiliary terms cancel.

        (Aᵀy)·x = b·y - y·s, and -y·s is at most ‖s‖ times y's distance from the dual cone.
        """
        terms = self.entries * y[self.rows]
        pulled = np.bincount(self.columns, terms, minlength=self.packed_size).astype(float)
        M = unpacked(pulled[: self.packed_size], self.side)
        leftover = np.abs(pulled[self.packed_size :]).max(initial=0)
        if leftover > _ROUNDING * np.abs(terms).max(initial=0):
            return M, math.inf
        return M, float(self.b @ y) + largest_slack * self.cones.distance_to_dual(y)


@dataclass(frozen=True, eq=False)
class DualBound:
    """Bounds ⟨S, H⟩ for any S and every H ⪰ 0 of the set. It is tight near the S that y solved.

    Attributes:
        y: Nearly a point of the dual cone.
        largest_slack: A bound on ‖s‖ over the set.
        largest_trace: A bound on tr H over the set, which prices what S has beyond the majorant.
    """

    form: ConicForm
    y: Array
    largest_slack: float
    largest_trace: float

    def __call__(self, S: Array) -> float:
        M, bound = self.form.majorant(self.y, self.largest_slack)
        return bound + self.largest_trace * max(0.0, float(np.linalg.eigvalsh(S - M)[-1]))
