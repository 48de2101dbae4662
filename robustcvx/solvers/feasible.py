"""Feasible points of a conic form, from the nearly feasible ones that solvers return."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.solvers.dual_bound import ConicForm

TOLERANCE = 1e-7  # on each constraint, in a form of unit scale
_ON_A_FACE = 1e-3  # the same, for a set with no known interior to move toward
_SHARES = np.concatenate([1 - np.geomspace(1e-4, 0.5, 12), np.geomspace(0.3, 1e-4, 12), [0, 1]])


@dataclass(frozen=True, eq=False)
class Point:
    """An x, with its excess over G ⪰ 0 and over each cone and ball; negative means inside."""

    x: Array
    excess: Array

    @property
    def is_feasible(self) -> bool:
        return bool(self.excess.max() <= TOLERANCE)


class Repair:
    """Projects a point on the equalities, and then moves it toward a point inside the set."""

    def __init__(self, form: ConicForm) -> None:
        self._form, self._A = form, form.matrix()
        self._equalities = self._A[: form.cones.zero]
        self._origin = self.point(np.zeros(form.width), is_psd=True)

    def point(self, x: Array, is_psd: bool = False) -> Point:
        """The nearest point that meets the equalities. With `is_psd`, G is known to be PSD."""
        from scipy.sparse.linalg import lsqr

        form, end = self._form, self._form.cones.length
        residual = form.b[: form.cones.zero] - self._equalities @ x
        if residual.any():
            x, is_psd = x + lsqr(self._equalities, residual, atol=1e-12, btol=1e-12)[0], False
        s = form.b - self._A @ x
        least = 0.0 if is_psd else np.linalg.eigvalsh(form.unpacked(x))[0]
        return Point(
            x, np.concatenate([[-least], form.cones.excess(s[:end]), form.balls.excess(s[end:])])
        )

    def is_inside(self, point: Point) -> bool:
        """Whether every inequality holds strictly."""
        inequalities = np.delete(point.excess, 1 + np.arange(self._form.cones.zero))
        return point.is_feasible and bool(inequalities.max() < -TOLERANCE)

    def feasible(self, point: Point, center: Point | None, gain: Array) -> Array | None:
        """The feasible mixture of the point, the centre and the origin with the largest gain·x.

        Each excess is convex, so a mixture's is at most the mixture of theirs.
        """
        has_interior = center is not None and self.is_inside(center)
        if point.excess.max() <= (TOLERANCE if has_interior else _ON_A_FACE):
            return point.x
        origin, center = self._origin, center or self._origin
        used = np.maximum(np.maximum(point.excess, origin.excess), center.excess) > TOLERANCE
        excess, at_origin, at_center = point.excess[used], origin.excess[used], center.excess[used]
        is_out, values = excess > TOLERANCE, (gain @ point.x, gain @ center.x, gain @ origin.x)
        best, shares = -np.inf, None
        for share in _SHARES:
            anchor = share * at_center + (1 - share) * at_origin
            if anchor.max() <= TOLERANCE:
                kept = ((TOLERANCE - anchor[is_out]) / (excess - anchor)[is_out]).min()
                mixture = np.array([kept, (1 - kept) * share, (1 - kept) * (1 - share)])
                if mixture @ values > best:
                    best, shares = mixture @ values, mixture
        return None if shares is None else np.asarray(shares @ [point.x, center.x, origin.x])
