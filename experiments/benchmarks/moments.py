"""The degree-4 and degree-6 moment certificates, against vectorised cvxpy with SCS.

Run it on a quiet machine: python -m experiments.benchmarks moments
With `degrees`, it gives the table of docs/moments.md that compares the degrees.
"""

import sys
import time
from collections.abc import Iterable
from functools import partial

import numpy as np

import robustcvx as rcx
from experiments.benchmarks.measure import best_seconds
from robustcvx.datasets import contaminated
from robustcvx.relaxations import Moments
from robustcvx.solvers.form_basis import form_basis

ROWS = 2000
GAP = 1e-3
MOST_SCS_SIDE = 500
SCS_TOLS = np.geomspace(1, 1e-5, 11)  # the loosest first; SCS is given a tenth of each
SEEDS = 5
METHODS = {
    "2": {"method": "filter"},
    **{
        f"{degree}{', whitened' * whiten}": {
            "method": "filter",
            "relaxation": Moments(degree, whiten),
        }
        for whiten in (False, True)
        for degree in (4, 6)
    },
    "`auto`": {},
}
# The share of outliers, and their groups, in deviations of the axis of least variance.
CASES = [
    (0.02, {"position": 50}),
    (0.005, {"position": 50}),
    (0.1, {"position": 10}),
    (0.15, {"position": 10}),
    (0.2, {"position": [3.9, 1, -1], "size": [0.3, 9.85, 9.85], "spread": 0}),
]


def from_scratch(
    X: np.ndarray, degree: int, solver: str | None, tol: float
) -> rcx.MomentCertificate:
    form_basis.cache_clear()
    return rcx.certify_moments(X, degree, center=0, solver=solver, tol=tol)


def seconds_to_gap(X: np.ndarray, degree: int, solver: str | None, tols: Iterable[float]) -> float:
    """The time of one solve, at the first of the tolerances whose points prove the gap."""
    for tol in tols:
        solve = partial(from_scratch, X, degree, solver, tol)
        start = time.process_time()
        if solve().gap <= GAP:
            first = time.process_time() - start
            return first if first > 1 else best_seconds(solve, clock=time.process_time)
    raise RuntimeError(f"{solver or 'The structured solver'} never reached a gap of {GAP}.")


def degrees() -> None:
    """The mean error along the outliers' axis, in that axis's deviations."""
    law = {"n": 20_000, "d": 4, "least_variance": 0.01, "contamination": "additive"}
    print("| eps | outliers |", " | ".join(METHODS), "|")
    for eps, groups in CASES:
        attack = {"name": "groups", "direction": "low_variance", **groups}
        draws = [contaminated(eps=eps, attack=attack, rng=seed, **law) for seed in range(SEEDS)]
        cells = []
        for options in METHODS.values():
            errors = [rcx.robust_mean(data.X, eps, **options).value - data.mean for data in draws]
            cells.append(f"{10 * np.abs(errors)[:, -1].mean():.3f}")
        print(f"| {eps} | {groups['position']} |", " | ".join(cells), "|", flush=True)


def certificates() -> None:
    import cvxpy  # noqa: F401  (loaded off the clock)

    print("| degree | d | bound | structured | SCS | speed-up | cheap bound |")
    print("|--:" * 7 + "|")
    for degree, d in ((4, 10), (4, 20), (4, 30), (4, 50), (6, 8), (6, 12)):
        X = np.random.default_rng(0).standard_normal((ROWS, d))
        ours, rival = seconds_to_gap(X, degree, None, [GAP]), "|"
        if form_basis(d, degree // 2).side <= MOST_SCS_SIDE:
            scs = seconds_to_gap(X, degree, "SCS", SCS_TOLS)
            rival = f"{scs:.2f} s | {scs / ours:.0f}×"
        bound, cheap = (from_scratch(X, degree, own, GAP).bound for own in (None, "eigenvalue"))
        print(f"| {degree} | {d} | {bound:.3f} | {ours:.3f} s | {rival} | {cheap:.2f} |")


if __name__ == "__main__":
    degrees() if sys.argv[1:] == ["degrees"] else certificates()
