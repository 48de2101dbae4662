"""From a compiled cone program to a smaller, well-scaled one with the same matrices H."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.solvers.cones import Cones, packing
from robustcvx.solvers.conic import NoOptimumError, Outcome
from robustcvx.solvers.dual_bound import ConicForm
from robustcvx.solvers.group_balls import GroupBalls


@dataclass(frozen=True, eq=False)
class Reduction:
    """A form whose A is `row_map @ A[:, columns]` of the compiled program.

    Attributes:
        support: The coordinates outside which H is zero. The form has only these.
        states_psd: Whether the program had H ⪰ 0, which the form leaves implicit.
    """

    form: ConicForm
    row_map: Any
    columns: Indices
    support: Indices
    states_psd: bool


def reduced(side: int, A: Any, b: Array, cones: Cones) -> Reduction:
    """Drop H ⪰ 0 and the rows that say nothing, and turn bounds on sums of norms into balls.

    cvxpy states Σ w_g ‖z_g‖ ≤ r with a variable t_g ≥ ‖z_g‖ for each group and the row Σ w_g t_g ≤
    r. A first-order method is far faster if it projects on the ball, and needs no t.
    """
    from scipy.sparse import csr_array, eye_array, vstack

    if (b == -np.inf).any():
        raise NoOptimumError(Outcome.INFEASIBLE)
    size, sizes = side * (side + 1) // 2, cones.sizes
    starts, first_psd = np.cumsum(sizes) - sizes, cones.linear + len(cones.second_order)
    kept = np.ones(len(sizes), bool)  # by cone
    for cone, start in enumerate(starts[first_psd:][: len(cones.semidefinite)], first_psd):
        if sizes[cone] == size and not b[start : start + size].any():
            kept[cone] = abs(A[start : start + size] + eye_array(size, A.shape[1])).max() > 1e-12
    states_psd = not kept.all()
    support = _support(side, A, b, cones) if states_psd else np.arange(side)
    is_used = np.arange(A.shape[1]) >= size
    is_used[packing(side)[1][np.ix_(support, support)]] = True
    kept[: cones.linear] = (((abs(A) @ is_used > 0) | (b != 0)) & (b != np.inf))[: cones.linear]

    variables, budgets, heads, mirrors, weights = _epigraphs(size, A, b, cones)
    is_pair = heads < cones.linear
    head_cones = np.searchsorted(starts, heads)
    kept[budgets] = kept[head_cones] = kept[mirrors[is_pair]] = False
    lengths = np.where(is_pair, 1, sizes[head_cones] - 1) * (b[budgets] < np.inf)
    budgets, owners = np.unique(budgets[lengths > 0], return_inverse=True)
    groups = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(groups))
    offsets = places - (np.cumsum(lengths) - lengths)[groups] + ~is_pair[groups]
    # A tail row is (r - r′)/2 for an absolute value's rows r and r′, and (r + r)/2 otherwise.
    halves, shape = weights[groups] / 2, (len(groups), len(b))
    tails = csr_array((halves, (places, heads[groups] + offsets)), shape)
    signed = np.where(is_pair[groups], -halves, halves)
    tails += csr_array((signed, (places, mirrors[groups] + offsets)), shape)
    balls = GroupBalls(np.repeat(np.arange(len(owners)), lengths[lengths > 0]), owners, b[budgets])

    row_map = vstack([eye_array(len(b), format="csr")[np.repeat(kept, sizes)], tails], format="csr")
    is_used[variables] = False
    columns = np.flatnonzero(is_used)
    cells = (row_map @ A)[:, columns].tocoo()
    kept_psd = kept[first_psd : first_psd + len(cones.semidefinite)]
    left = replace(
        cones,
        zero=int(kept[: cones.zero].sum()),
        nonnegative=int(kept[cones.zero : cones.linear].sum()),
        second_order=tuple(compress(cones.second_order, kept[cones.linear : first_psd])),
        semidefinite=tuple(compress(cones.semidefinite, kept_psd)),
    )
    entries = cells.row.astype(np.intp), cells.col.astype(np.intp), cells.data
    form = ConicForm(len(support), len(columns), *entries, row_map @ b, left, balls)
    return Reduction(form, row_map, columns, support, states_psd)


def _support(side: int, A: Any, b: Array, cones: Cones) -> Indices:
    """The coordinates that no row Σ aᵢ Hᵢᵢ ≤ 0 with a ≥ 0 sets to zero, or all if there are none.

    The others would leave the set with no interior, and its dual with no optimum.
    """
    rows = A[: cones.linear]
    on_diagonal = rows[:, np.diag(packing(side)[1])]
    lengths, positives = np.diff(rows.indptr), (on_diagonal > 0).sum(axis=1)
    is_forcing = positives == lengths
    is_forcing[: cones.zero] |= ((on_diagonal < 0).sum(axis=1) == lengths)[: cones.zero]
    is_free = abs(on_diagonal).T @ (is_forcing & (b[: cones.linear] == 0)) == 0
    return np.flatnonzero(is_free) if is_free.any() else np.arange(side)


def _epigraphs(
    size: int, A: Any, b: Array, cones: Cones
) -> tuple[Indices, Indices, Indices, Indices, Array]:
    """The variables t that only bound a norm, in a row Σ w t ≤ r that holds nothing else.

    With each come that row, the two rows of t ≥ ±z or twice the head of its second-order cone, and
    the norm's weight in the sum.
    """
    by_column = A.tocsc()
    by_column.sort_indices()
    uses = np.diff(by_column.indptr)
    variables = size + np.flatnonzero(np.isin(uses[size:], (2, 3)))
    is_pair = uses[variables] == 3
    cells = by_column.indptr[variables, None] + np.minimum(np.arange(3), uses[variables, None] - 1)
    cells = np.take_along_axis(cells, np.argsort(-by_column.data[cells], axis=1), axis=1)
    budgets, heads, mirrors = by_column.indices[cells].T
    costs, slopes, others = by_column.data[cells].T

    def is_inequality(rows: Indices) -> Any:
        return (cones.zero <= rows) & (rows < cones.linear)

    is_head = np.isin(heads, cones.heads)
    is_norm = np.where(is_pair, is_inequality(heads) & is_inequality(mirrors), is_head)
    is_norm &= (np.diff((A[heads] + A[mirrors]).indptr) == 1) & (b[heads] == -b[mirrors])
    is_norm &= (slopes < 0) & (slopes == others) & (costs > 0) & is_inequality(budgets)
    is_norm &= b[budgets] > 0
    is_norm &= (np.bincount(budgets[is_norm], minlength=len(b)) == np.diff(A.indptr))[budgets]
    weights = -costs[is_norm] / slopes[is_norm]
    return variables[is_norm], budgets[is_norm], heads[is_norm], mirrors[is_norm], weights
