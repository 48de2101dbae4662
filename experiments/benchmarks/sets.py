"""Users' witness sets, stated only in cvxpy: our oracle against plain cvxpy with SCS.

python -m experiments.benchmarks sets oracle [d]      # both to a measured gap of 1e-2
python -m experiments.benchmarks sets estimate [d]    # a first estimate, calibration included
"""

import math
import os
import sys
import tempfile
import time
from typing import Any

import cvxpy as cp
import numpy as np
import scs

import robustcvx as rcx
from robustcvx.core.arrays import Array
from robustcvx.relaxations.calibration import CACHE_VARIABLE
from robustcvx.solvers.compiled_set import compiled
from robustcvx.solvers.cones import Cones, packed
from robustcvx.solvers.matrix_set import MatrixSet

GAP = 1e-2
GROUP = 10
SCS_STEPS = 1000


def group_sparse(H: cp.Variable) -> list[cp.Constraint]:
    groups = [slice(start, start + GROUP) for start in range(0, H.shape[0], GROUP)]
    norms = [cp.norm(H[g, h], "fro") for g in groups for h in groups]
    return [H >> 0, cp.trace(H) <= 1, cp.sum(cp.hstack(norms)) <= 3]


def entrywise(H: cp.Variable) -> list[cp.Constraint]:
    return [H >> 0, cp.trace(H) <= 1, cp.sum(cp.abs(H)) <= 10]


def row_norms(H: cp.Variable) -> list[cp.Constraint]:
    return [H >> 0, cp.trace(H) <= 1, cp.sum(cp.norm(H, 2, axis=1)) <= math.sqrt(10)]


def banded(H: cp.Variable) -> list[cp.Constraint]:
    return [H >> 0, cp.trace(H) <= 1, cp.multiply(np.tri(*H.shape, -6), H) == 0]


def diagonal_bounds(H: cp.Variable) -> list[cp.Constraint]:
    return [H >> 0, cp.diag(H) <= np.linspace(0.5, 2, H.shape[0])]


def nonnegative(H: cp.Variable) -> list[cp.Constraint]:
    return [H >> 0, cp.trace(H) <= 1, H >= 0]


def partial_trace(H: cp.Variable) -> list[cp.Constraint]:
    marginal = cp.partial_trace(H, (GROUP, H.shape[0] // GROUP), axis=1)
    return [H >> 0, marginal << np.eye(GROUP) / GROUP]


def partial_transpose(H: cp.Variable) -> list[cp.Constraint]:
    flipped = cp.partial_transpose(H, (GROUP, H.shape[0] // GROUP), axis=0)
    return [H >> 0, cp.trace(H) <= 1, flipped >> 0]


def own_variables(H: cp.Variable) -> list[cp.Constraint]:
    """Each group of coordinates gets a cap on its diagonal, and the caps share a budget."""
    caps = cp.Variable(H.shape[0] // GROUP)
    return [H >> 0, cp.diag(H) <= caps[np.arange(H.shape[0]) // GROUP], cp.sum(caps) <= 1]


SETS = [
    group_sparse,
    entrywise,
    row_norms,
    banded,
    diagonal_bounds,
    nonnegative,
    partial_trace,
    partial_transpose,
    own_variables,
]


def sample(d: int, is_attacked: bool, seed: int = 0) -> Array:
    """10d Gaussian rows. The attack moves a tenth of them by 5, along the first two groups."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((10 * d, d))
    shift = rng.standard_normal(2 * GROUP)
    X[:d, : 2 * GROUP] += is_attacked * 5 * shift / np.linalg.norm(shift)
    return X


def scs_seconds(
    witnesses: MatrixSet, program: tuple[Any, Array, Cones], S: Array
) -> tuple[float, float]:
    """SCS's time on cvxpy's program, at the loosest tolerance that reaches the gap, and that gap.

    Its points are repaired and bounded by the same code as ours, and that time isn't counted.
    """
    A, b, cones = program
    c = np.pad(-packed(S), (0, A.shape[1] - witnesses.form.packed_size))
    data = {"A": A.tocsc(), "b": b, "c": c}
    rows, scaling = witnesses.reduction.row_map, witnesses.scaling
    for eps in 10 ** -np.arange(1, 7.5, 0.5):
        start = time.process_time()
        raw = scs.solve(
            data, cones.for_scs(), eps_abs=eps, eps_rel=eps, max_iters=SCS_STEPS, verbose=False
        )
        seconds = time.process_time() - start
        x = raw["x"][witnesses.reduction.columns] / scaling.columns
        clipped, size = x.copy(), witnesses.form.packed_size
        clipped[:size] = Cones(0, 0, (), (len(S),), 0, ()).into_dual(x[:size])
        found = [witnesses.witness(S, point) for point in (x, clipped)]
        lower = max((float(np.vdot(S, H)) for H in found if H is not None), default=0.0)
        upper = witnesses.bound(rows @ raw["y"] / (rows * rows).sum(axis=1) * scaling.rows)(S)
        if (gap := 1 - lower / upper) <= GAP or raw["info"]["iter"] >= SCS_STEPS:
            break
    return seconds, gap


def oracle(d: int = 300) -> None:
    """Neither time includes compiling. A ratio is marked > if SCS ran out of steps."""
    print(f"{'set':18} {'data':8} compile    ours     gap      SCS     gap   ratio")
    ratios = []
    for statement in SETS:
        start = time.process_time()
        relaxation = rcx.Relaxation(statement)
        relaxation.stated(d)
        compiling = time.process_time() - start
        H = cp.Variable((d, d), symmetric=True)
        program = compiled(H, statement(H))
        witnesses = MatrixSet(d, *program)
        for data in ("clean", "attacked"):
            S = np.cov(sample(d, data == "attacked").T)
            start = time.process_time()
            found = relaxation.maximize(S, tol=GAP)
            ours = time.process_time() - start
            theirs, gap = scs_seconds(witnesses, program, S)
            ratios.append(theirs / ours)
            print(
                f"{statement.__name__:18} {data:8} {compiling:6.2f}s {ours:6.2f}s "
                f"{1 - found.lower / found.upper:7.4f} {theirs:7.2f}s {gap:7.4f} "
                f"{'>' if gap > GAP else ' '}{ratios[-1]:6.1f}",
                flush=True,
            )
    print(f"median ratio {np.median(ratios):.1f}, least {min(ratios):.1f}")


def estimate(d: int = 300) -> None:
    """Both estimates compile the set. The first calibrates it, in an empty cache, for both."""
    cache = tempfile.TemporaryDirectory()
    os.environ[CACHE_VARIABLE] = cache.name
    for data in ("clean", "attacked"):
        X = sample(d, data == "attacked")
        start = time.process_time()
        result = rcx.robust_mean(
            X, 0.1, sigma=1.0, method="filter", relaxation=rcx.Relaxation(group_sparse)
        )
        print(
            f"{data:8} {time.process_time() - start:6.1f}s, {result.status}, error "
            f"{np.linalg.norm(result.value):.2f}; "
            f"the sample mean's is {np.linalg.norm(X.mean(axis=0)):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    {"oracle": oracle, "estimate": estimate}[sys.argv[1]](*map(int, sys.argv[2:]))
