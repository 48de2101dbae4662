"""A convex set of PSD matrices, compiled from cvxpy once and then maximised over often."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.solvers.cones import Cones
from robustcvx.solvers.conic_points import ConicPoints
from robustcvx.solvers.conic_scaling import scaled
from robustcvx.solvers.dual_bound import DualBound, in_units
from robustcvx.solvers.feasible import TOLERANCE, Point, Repair
from robustcvx.solvers.presolve import reduced
from robustcvx.solvers.splitting import Iterate, diagonal_bounds

_CORRECTIONS = 5
_CENTER_STEPS = 200
_TRACE_POINTS = 5
_MARGINS = (0.2, 0.01)  # of the mean eigenvalue that the trace allows


class MatrixSet:
    """The H ⪰ 0 that a cone program allows, where x is H, packed, and then other variables.

    Solvers only propose points. A witness is a point made feasible, and a bound is recomputed from
    a dual point. Any method may raise `conic.NoOptimumError`.
    """

    def __init__(self, side: int, A: Any, b: Array, cones: Cones) -> None:
        self.reduction = reduced(side, A, b, cones)
        self.scaling = scaled(self.reduction.form)
        self.form, self.units = self.scaling.form, np.zeros(side)
        self.units[self.reduction.support] = self.scaling.units
        self._repair = Repair(self.form)
        self._uncapped_points = ConicPoints(self.form)  # for use before tr G has a bound
        self._auxiliary = self.form.matrix()[:, self.form.packed_size :].T.tocsr()
        self._identity = self.form.packed(np.eye(self.form.side))
        self._interior = np.pad(self.form.cones.interior_point(), (0, len(self.form.balls.groups)))

    def points(
        self, S: Array, tol: float, start: Iterate | None = None
    ) -> Iterator[tuple[Array, Array, bool]]:
        """Ever better primal and dual points of `form` for max ⟨S, H⟩; see `ConicPoints`."""
        return self._points(self._gain(S), tol, start)

    def witness(self, S: Array, x: Array, is_psd: bool = False) -> Array | None:
        """An H of the set that is near x's if x is nearly feasible, or None if none is found."""
        found = self._repair.feasible(self._repair.point(x, is_psd), self.center, self._gain(S))
        if found is None:
            return None
        H, support = np.zeros(S.shape), self.reduction.support
        H[np.ix_(support, support)] = self.form.unpacked(found)
        return H * np.outer(self.units, self.units)

    def bound(self, y: Array) -> DualBound:
        """The bound that a dual point proves, however inexact it is."""
        y = self._without_auxiliary(y)
        return DualBound(self.form, self.units, y, self._slack_for(y), self.largest_trace)

    def rough_maximizer(self, S: Array) -> Array:
        """A G with nearly the largest ⟨S, G⟩, if G ⪰ 0 is not added to the constraints."""
        x, _ = next(self._uncapped_points.by_scs(self.form.packed(S), is_psd=False))
        return self.form.unpacked(x)

    @cached_property
    def largest_trace(self) -> float:
        """A bound on tr G, within a factor of 4. If M ⪰ cI, then c tr G ≤ ⟨M, G⟩."""
        side, least = self.form.side, diagonal_bounds(self.form)[1]
        best = float((self.form.b[least > 0] / least[least > 0]).min(initial=math.inf))
        gain = self._identity
        if best < math.inf:
            half = self._repair.point(gain * best / side / 2)
            if half.is_feasible and gain @ half.x >= best / 4:
                return best
        points = self._uncapped_points(gain, 0, Iterate(width=side))  # the maximiser has high rank
        for count, (x, y, is_psd) in enumerate(points, start=1):
            y = self._without_auxiliary(y)
            M, bound, distance = self.form.majorant(y)
            if (lowest := float(np.linalg.eigvalsh(M)[0])) > 0:
                best = min(best, (bound + distance * self._slack_for(y)) / lowest)
            # The splitting is slow to find that a bound just above the truth has no effect.
            gap = 1e-5 if count < _TRACE_POINTS else 0.05
            is_near = self._repair.point(x, is_psd).excess.max() <= max(gap, 1e-3)
            if is_near and best <= (1 + gap) * (gain @ x) + TOLERANCE:
                break
        return best

    @cached_property
    def center(self) -> Point | None:
        """A strictly feasible point or, failing that, any feasible point found."""
        fallback = None
        for point in map(self._repair.point, self._central_points()):
            if self._repair.is_inside(point):
                return point
            if fallback is None and point.is_feasible:
                fallback = point
        solved = (self._repair.point(x) for x, _ in self._points.by_scs(self._identity))
        return fallback or next((point for point in solved if point.is_feasible), None)

    def _central_points(self) -> Iterator[Array]:
        """Multiples of I, then points of the set with a margin in each inequality, and then 0."""
        form, origin = self.form, np.zeros(self.form.width)
        mean = self.largest_trace / form.side
        for share in (0.999, 0.8, 0.5, 0.1):
            yield share * mean * self._identity
        for margin in _MARGINS:
            shift = margin * mean * self._identity
            b = form.b - form.matrix() @ shift - margin * min(mean, 1) * self._interior
            balls = replace(form.balls, radii=form.balls.radii * (1 - margin))
            points = ConicPoints(replace(form, b=b, balls=balls))
            with suppress(SolverError):
                if points.splits:
                    found = points.by_splitting(origin, 0, _CENTER_STEPS)
                else:
                    found = islice(points.by_scs(origin), 1)
                yield from (x + shift for x, _ in found)
        yield origin

    @cached_property
    def largest_slack(self) -> float:
        """A bound on ‖s‖ over the lifted rows, or infinity if none is found.

        If y - e is in the dual cone and Aᵀy is a PSD matrix M, then ‖s‖ ≤ e·s ≤ y·s ≤ b·y.
        """
        form, e = self.form, self._interior * self.form.is_lifted
        with suppress(SolverError):
            for _, dual, _ in self._uncapped_points(self._identity - e @ form.matrix(), 1e-2):
                y = self._without_auxiliary(dual + e)
                M, bound, _ = form.majorant(y)
                distance = np.linalg.norm((y - e - form.into_dual(y - e))[form.is_lifted])
                if distance < 0.5 and bound < math.inf and np.linalg.eigvalsh(M)[0] >= 0:
                    return max(0.0, bound) / (1 - float(distance))
        return math.inf

    @cached_property
    def _points(self) -> ConicPoints:
        return ConicPoints(self.form, self.largest_trace)

    def _gain(self, S: Array) -> Array:
        return self.form.packed(in_units(S, self.units))

    def _slack_for(self, y: Array) -> float:
        """`largest_slack`, which costs a solve; or 0 if y is 0 on the lifted rows."""
        return self.largest_slack if y[self.form.is_lifted].any() else 0.0

    def _without_auxiliary(self, y: Array) -> Array:
        """A nearby y for which Aᵀy is 0 on the auxiliary variables.

        Each block changes in proportion to its size, so that a slack constraint keeps the
        multiplier 0, however loose it is.
        """
        from scipy.sparse.linalg import lsqr

        form = self.form
        for attempt in range(_CORRECTIONS if self._auxiliary.nnz else 0):
            inside = np.where(form.is_lifted, y, form.into_dual(y))
            if attempt > 1 and np.array_equal(inside, y):  # twice, to be rid of LSQR's error
                break
            y = inside
            sizes = np.sqrt(np.bincount(form.blocks, y * y))[form.blocks]
            sizes[: form.cones.zero] = sizes.max()
            sizes[sizes < 1e-7 * sizes.max()] = 0
            y, roots = y * (sizes > 0), np.sqrt(sizes)
            weighted = self._auxiliary.multiply(roots).tocsr()
            y = y - roots * lsqr(weighted, self._auxiliary @ y, atol=1e-10, btol=1e-10, conlim=0)[0]
        return y
