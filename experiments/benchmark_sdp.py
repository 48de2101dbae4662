"""The structured solver for the reweighting SDP, against SCS, Clarabel and `X.T @ X`.

Run it on a quiet machine: python experiments/benchmark_sdp.py
"""

import contextlib
import math
from collections.abc import Iterator
from functools import partial

from measure import best_seconds, gram_seconds, peak_bytes

import robustcvx as rcx
from robustcvx.datasets import Dataset, contaminated
from robustcvx.solvers import conic

EPS = 0.1
GAP = 1e-3


def cases(n: int, d: int) -> Iterator[tuple[str, Dataset]]:
    draw = partial(contaminated, n=n, d=d, eps=EPS)
    yield "clean", draw(attack="none")
    yield "cluster at 3", draw(attack="cluster", distance=3)
    yield "cluster at 100", draw(attack="cluster", distance=100)
    yield "point mass at √d", draw(attack="cluster", distance=math.sqrt(d), spread=0)
    yield "shell", draw(attack="shell")
    yield "ten directions", draw(attack="many_directions")
    yield "many scales", draw(attack="many_scales", nearest=3, farthest=3e4)


def solve(data: Dataset) -> None:
    solution = rcx.ReweightingSDP(data.X, data.mean, EPS).solve(GAP)
    assert solution.gap <= GAP


def conic_seconds(data: Dataset, solver: str, time_limit: float | None = None) -> float:
    """One solve at the loosest tolerance that tends to give the gap, with no check that it does."""

    def run() -> None:
        problem = rcx.ReweightingSDP(data.X, data.mean, EPS).primal()
        with contextlib.suppress(rcx.SolverError):  # a time-out
            conic.solve(problem, solver=solver, tol=GAP / 10, time_limit=time_limit)

    return best_seconds(run, repeats=1)


def against_conic_solvers(n: int, d: int) -> None:
    print(f"\nn={n}, d={d}\n\n| data | structured | SCS | Clarabel | speed-up |")
    print("|---|--:|--:|--:|--:|")
    for name, data in cases(n, d):
        ours = best_seconds(partial(solve, data), repeats=5)
        clarabel = conic_seconds(data, "CLARABEL")
        scs = conic_seconds(data, "SCS", time_limit=clarabel)
        speed_up = min(clarabel, scs) / ours
        rivals = (f"{scs:.1f} s" if scs < clarabel else "slower") + f" | {clarabel:.1f} s"
        print(f"| {name} | {ours * 1e3:.0f} ms | {rivals} | {speed_up:.0f}× |")


def against_one_product(n: int, d: int) -> None:
    print(f"\nn={n}, d={d}\n\n| data | seconds | × `X.T @ X` | × data's memory |")
    print("|---|--:|--:|--:|")
    for name, data in cases(n, d):
        seconds = best_seconds(partial(solve, data))
        memory = peak_bytes(partial(solve, data)) / data.X.nbytes
        print(f"| {name} | {seconds:.2f} | {seconds / gram_seconds(data.X):.0f} | {memory:.1f} |")


if __name__ == "__main__":
    import cvxpy  # noqa: F401  (loaded off the clock)

    against_conic_solvers(2000, 30)
    against_one_product(20_000, 200)
