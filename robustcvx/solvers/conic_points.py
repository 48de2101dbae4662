"""Primal and dual points of a conic form, from the splitting or from SCS."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers import conic
from robustcvx.solvers.cones import Cones
from robustcvx.solvers.dual_bound import ConicForm
from robustcvx.solvers.splitting import Iterate, Splitting

SMALL_SIDE = 20  # up to here a step of SCS costs less than the calls that make up one of ours
_SPLITTING_STEPS = 3000
_SINGLE_PRECISION = 1e-3  # the least gap that it serves


class ConicPoints:
    """Ever better points for max gain·x. SCS takes over if the splitting's steps run out.

    It also takes small forms, and those with exponentials or powers, on which the splitting stalls.
    Only SCS can say that a form is empty or unbounded, by `conic.NoOptimumError`.
    """

    def __init__(self, form: ConicForm, trace: float = np.inf) -> None:
        self._form, self._trace = form, trace
        cones = form.cones
        # cvxpy states a power or a p-norm by chains of second-order cones with three rows.
        has_powers = cones.exponential or cones.power or 3 in cones.second_order
        self.splits = form.side > SMALL_SIDE and not has_powers

    def __call__(
        self, gain: Array, tol: float, start: Iterate | None = None
    ) -> Iterator[tuple[Array, Array, bool]]:
        """x, y, and whether the G of x is known to be PSD."""
        if self.splits:
            for x, y in self.by_splitting(gain, tol, _SPLITTING_STEPS, start):
                yield x, y, True
        for x, y in self.by_scs(gain):
            yield x, y, False

    def by_splitting(
        self, gain: Array, tol: float, steps: int, start: Iterate | None = None
    ) -> Iterator[tuple[Array, Array]]:
        dtype = np.float32 if tol >= _SINGLE_PRECISION else np.float64
        return self._splitting.points(gain, start or Iterate(), dtype, steps)

    def by_scs(self, gain: Array, is_psd: bool = True) -> Iterator[tuple[Array, Array]]:
        """Without `is_psd`, the points of the form less its constraint G ⪰ 0."""
        A, b, cones, places = self._standard if is_psd else _standard(self._form, False)
        costs = np.concatenate([-gain, np.zeros(A.shape[1] - len(gain))])
        for x, y in conic.refine(A, b, costs, cones):
            yield x[: len(gain)], y[places]

    @cached_property
    def _splitting(self) -> Splitting:
        return Splitting(self._form, self._trace)

    @cached_property
    def _standard(self) -> tuple[Any, Array, Cones, Indices]:
        return _standard(self._form, True)


def _standard(form: ConicForm, is_psd: bool) -> tuple[Any, Array, Cones, Indices]:
    """A, b and K with cones for the balls and for G ⪰ 0, and where the form's rows went."""
    from scipy.sparse import csc_array

    cones, balls = form.cones, form.balls
    count, groups, size = len(balls.radii), np.arange(len(balls.owners)), form.packed_size * is_psd
    lengths = np.bincount(balls.groups) + 1
    first = cones.linear + count
    heads, last = first + np.cumsum(lengths) - lengths, first + int(lengths.sum())
    # The order is: linear rows, Σ t ≤ r, ‖s‖ ≤ t, second-order cones, G ⪰ 0, and the rest.
    psd = last + sum(cones.second_order)
    total = last + size + cones.length - cones.linear
    spans = [(0, cones.linear), (last, psd), (psd + size, total)]
    tails = first + 1 + balls.groups + np.arange(len(balls.groups))
    places = np.concatenate([*(np.arange(*span) for span in spans), tails])
    rows = [places[form.rows], cones.linear + balls.owners, heads, psd + np.arange(size)]
    columns = [form.columns, form.width + groups, form.width + groups, np.arange(size)]
    entries = np.concatenate([form.entries, np.ones(len(groups)), -np.ones(len(groups) + size)])
    cells = np.concatenate(rows), np.concatenate(columns)
    b = np.zeros(total)
    b[places], b[cones.linear : first] = form.b, balls.radii
    wider = replace(
        cones,
        nonnegative=cones.nonnegative + count,
        second_order=(*lengths.tolist(), *cones.second_order),
        semidefinite=(form.side,) * is_psd + cones.semidefinite,
    )
    return csc_array((entries, cells), (total, form.width + len(groups))), b, wider, places
