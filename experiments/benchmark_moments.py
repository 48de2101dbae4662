"""The degree-4 and degree-6 moment certificates, against vectorised cvxpy with SCS.

Run it on a quiet machine: python experiments/benchmark_moments.py
"""

from functools import partial

import numpy as np
from measure import best_seconds

import robustcvx as rcx
from robustcvx.solvers.form_basis import form_basis

ROWS = 2000
GAP = 1e-3
MOST_SCS_SIDE = 500


def from_scratch(X: np.ndarray, degree: int, solver: str | None, tol: float) -> float:
    form_basis.cache_clear()
    found = rcx.certify_moments(X, degree, center=0, solver=solver, tol=tol)
    assert solver or found.gap <= GAP
    return found.bound


if __name__ == "__main__":
    import cvxpy  # noqa: F401  (loaded off the clock)

    print("| degree | d | bound | structured | SCS | speed-up | cheap bound |")
    print("|--:" * 7 + "|")
    for degree, d in ((4, 10), (4, 20), (4, 30), (4, 50), (6, 8), (6, 12)):
        X = np.random.default_rng(0).standard_normal((ROWS, d))
        solve = partial(from_scratch, X, degree)
        ours = best_seconds(partial(solve, None, GAP), repeats=3 if d < 50 else 1)
        rival = "|"
        if form_basis(d, degree // 2).side <= MOST_SCS_SIDE:
            # SCS runs at a tolerance of 1e-3, with no check that it reaches the gap.
            scs = best_seconds(partial(solve, "SCS", 10 * GAP), repeats=1)
            rival = f"{scs:.2f} s | {scs / ours:.0f}×"
        bounds = [solve(solver, GAP) for solver in (None, "eigenvalue")]
        print(f"| {degree} | {d} | {bounds[0]:.3f} | {ours:.3f} s | {rival} | {bounds[1]:.2f} |")
