"""The reweighting SDP's own solvers, against SCS and `X.T @ X`; and `primal_dual`.

Run it on a quiet machine: python -m experiments.benchmarks sdp [names from PARTS]
"""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

import robustcvx as rcx
from experiments.benchmarks.measure import best_seconds, peak_bytes
from robustcvx.core.arrays import Array
from robustcvx.datasets import contaminated
from robustcvx.solvers import conic
from robustcvx.solvers.bracket import Bracket
from robustcvx.solvers.outer_products import PSDTerms

Shape = tuple[int, int]

EPS = 0.1
CLEAN, FAR, TEN = "clean", "cluster at 100", "clusters in ten directions"
CASES: dict[str, dict[str, Any]] = {
    CLEAN: {"attack": "none"},
    FAR: {"attack": "cluster", "distance": 100},
    TEN: {"attack": "many_directions"},
}


def rows(case: str, n: int, d: int) -> Array:
    """The rows of one of `CASES`, about the inliers' mean."""
    data = contaminated(n=n, d=d, eps=EPS, **CASES[case])
    return data.X - data.mean


def sparse_rows(n: int, d: int, axes: int) -> Any:
    """50 entries a row, and covariance I. Outliers sit at the inliers' norm on so many axes."""
    rng, m = np.random.default_rng(0), int(EPS * n) if axes else 0
    owners = np.append(np.arange(m), np.repeat(np.arange(m, n), 50))
    columns = np.append(np.arange(m) % max(axes, 1), rng.integers(d, size=50 * (n - m)))
    cells = np.append(np.ones(m), rng.choice([-1, 1], 50 * (n - m)) / math.sqrt(50))
    return scipy.sparse.csr_array((math.sqrt(d) * cells, (owners, columns)), shape=(n, d))


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The least processor time of some calls."""
    return best_seconds(call, repeats, time.process_time)


def solve(X: Array, gap: float) -> None:
    assert rcx.ReweightingSDP(X, np.zeros(X.shape[1]), EPS).solve(gap).converged


def scs_seconds(X: Array, gap: float) -> float:
    """One solve, at the loosest tolerance at which the returned points prove the gap."""
    sdp = rcx.ReweightingSDP(X, np.zeros(X.shape[1]), EPS)
    for tol in np.geomspace(1e-1, 1e-7, 13):
        problem = sdp.primal()
        with contextlib.suppress(rcx.SolverError):
            run = partial(conic.solve, problem, solver="SCS", tol=tol)
            spent = seconds(run)
            weights = sdp.cap * problem.var_dict["share"].value
            witness = problem.constraints[0].dual_value
            if Bracket.of(PSDTerms(X), EPS, weights, witness).gap <= gap:
                return spent
    return math.inf


def against_scs(n: int = 2000, d: int = 30, gap: float = 1e-3) -> None:
    print("\n| data | dense solver | SCS | speed-up |\n|---|--:|--:|--:|")
    for case in (CLEAN, FAR):
        X = rows(case, n, d)
        ours, rival = seconds(partial(solve, X, gap), 5), scs_seconds(X, gap)
        print(f"| {case} | {ours * 1e3:.0f} ms | {rival:.1f} s | {rival / ours:.0f}× |", flush=True)


def against_one_product(tall: Shape = (20_000, 200), large: Shape = (10_000, 5000)) -> None:
    """The time as a multiple of `X.T @ X`; and at the large size, the memory and the growth."""
    print(f"\n| size | solver | gap | × `X.T @ X`: {CLEAN} | {TEN} |\n|---|---|--:|--:|--:|")
    for (n, d), solver, gap, repeats in [(tall, "dense", 1e-3, 3), (large, "low-rank", 1e-2, 1)]:
        times = [seconds(partial(solve, rows(case, n, d), gap), repeats) for case in (CLEAN, TEN)]
        X = rows(CLEAN, n, d)
        gram = seconds(partial(np.matmul, X.T, X), repeats)
        ratios = " | ".join(f"{spent / gram:.1f}" for spent in times)
        print(f"| {n:,} × {d:,} | {solver} | {gap:g} | {ratios} |", flush=True)
    memory = peak_bytes(partial(solve, X, gap)) / X.nbytes
    print(f"\n`X.T @ X` takes {gram:.1f} s, and the solver allocates {memory:.2f} times the data.")
    for case, spent in zip((CLEAN, TEN), times, strict=True):
        growth = spent / seconds(partial(solve, rows(case, n, d // 10), gap))
        print(f"From d={d // 10:,} to {d:,}, {case}: d^{math.log10(growth):.1f}", flush=True)


def driver(dense: Shape = (10_000, 5000), sparse: Shape = (100_000, 20_000)) -> None:
    def report(name: str, X: Any) -> None:
        start = time.process_time()
        status = rcx.robust_mean(X, EPS, sigma=1.0, method="primal_dual").status
        remark = "" if status == "certified" else f" ({status})"
        print(f"| {name} | {time.process_time() - start:.0f}{remark} |", flush=True)

    print("\n| `primal_dual`, sigma known | seconds |\n|---|--:|")
    report(f"{dense[0]:,} × {dense[1]:,}, {TEN}", rows(TEN, *dense))
    size = f"{sparse[0]:,} × {sparse[1]:,}"
    report(f"sparse {size} with 50 entries a row, clean", sparse_rows(*sparse, axes=0))
    report("the same, with outliers along 50 axes", sparse_rows(*sparse, axes=50))


PARTS: dict[str, Callable[[], None]] = {
    "scs": against_scs,
    "product": against_one_product,
    "driver": driver,
}

if __name__ == "__main__":
    import cvxpy  # noqa: F401  (loaded off the clock)

    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
