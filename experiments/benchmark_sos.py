"""Seconds to state, compile and solve sum-of-squares programs through the general machinery.

OPENBLAS_NUM_THREADS=1 python experiments/benchmark_sos.py
"""

import time

import cvxpy as cp
import numpy as np
from measure import best_seconds

from robustcvx import sos
from robustcvx.solvers import conic


def moment_bound(d: int) -> None:
    """The least B with B|v|⁴ - mean (v·xᵢ)⁴ a sum of squares, for 2,000 Gaussian rows."""
    X = np.random.default_rng(0).standard_normal((2000, d))
    start = time.perf_counter()
    v, B = sos.variables("v", d), cp.Variable()
    i, j = np.triu_indices(d)
    lifted = X[:, i] * X[:, j] * np.where(i == j, 1, 2)
    pairs = np.eye(d, dtype=np.int16)[i] + np.eye(d, dtype=np.int16)[j]
    quartics = (pairs[:, None] + pairs).reshape(-1, d)
    moment = sos.Polynomial(v, quartics, (lifted.T @ lifted).ravel() / len(X))
    claim = sos.SumOfSquares((v @ v) ** 2 * B - moment)
    problem = cp.Problem(cp.Minimize(B), claim.constraints)
    built = time.perf_counter()
    conic.solve(problem, solver="SCS", tol=1e-6)
    solved = time.perf_counter()
    print(
        f"| {d} | {claim.sides[0]} | {built - start:.3f} | {solved - built:.2f} | {B.value:.5f} |"
    )


def main() -> None:
    sos.minimize(sos.variables("x") ** 2)  # loads the solvers
    print("| d | side | state | compile and solve | B |\n|---|---|---|---|---|")
    for d in (4, 8, 10, 12, 15, 20):
        moment_bound(d)
    x = sos.variables("x", 100)
    terms = [a * b for a in x for b in x]
    print(f"\nsum of 10,000 terms: {best_seconds(lambda: sum(terms).degree):.2f} s")
    seconds = best_seconds(lambda: sos.PseudoExpectation(x[:20], 4, inequalities=1 - x[:20] ** 2))
    print(f"degree-4 pseudo-expectation on a 20-dimensional box: {seconds:.2f} s")


if __name__ == "__main__":
    main()
