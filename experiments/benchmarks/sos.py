"""The time that `sos.minimize` takes to certify a bound, on dense and on sparse problems.

python -m experiments.benchmarks sos
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from experiments import sparse_polynomials as problems
from robustcvx import sos
from robustcvx.sos.monomials import list_monomials


def dense_problems(seed: int) -> Iterator[tuple[str, sos.Polynomial, dict[str, Any]]]:
    """Each with its name and its keywords for `minimize`. Coefficients are standard Gaussian."""
    rng = np.random.default_rng(seed)

    def random(v: Any, degree: int) -> sos.Polynomial:
        basis = list_monomials([degree] * len(v), 0, degree)
        return sos.Polynomial(v, basis, rng.standard_normal(len(basis)))

    v = sos.variables("v", 12)
    yield "quartic in 12 variables", random(v, 4) + 5 * (v @ v) ** 2, {}
    yield "quartic on a 12-dimensional box", random(v, 4), {"inequalities": 1 - v**2}
    yield "quartic on a sphere in 12 dimensions", random(v, 4), {"equalities": [1 - v @ v]}
    yield "sextic in 7 variables", random(v[:7], 5) + (v[:7] @ v[:7]) ** 3, {}
    v, edges = sos.variables("v", 25), np.triu(rng.random((25, 25)) < 0.5, 1) * 1.0
    cut = (edges.sum() - v @ edges @ v) / 2
    yield "max-cut on 25 nodes, degree 4", -cut, {"degree": 4, "equalities": v**2 - 1}


def dense_bounds() -> None:
    """The processor time that `minimize` takes to certify a bound, over three draws."""
    print("\n| problem | Gram side | seconds | largest relative gap |\n|---|---|---|---|")
    for draws in zip(*map(dense_problems, (11, 12, 13)), strict=True):
        seconds, gaps = [], []
        for _, p, keywords in draws:
            start = time.process_time()
            found = sos.minimize(p, **keywords)
            seconds.append(time.process_time() - start)
            gaps.append(abs(found.estimate / found.bound - 1))
            assert found.status == "certified" and found.certificate
        side = max(block.side for block in found.certificate.blocks if block.squared)
        times = f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"| {draws[0][0]} | {side} | {times} | {max(gaps):.0e} |", flush=True)


def sparse_programs() -> None:
    """Processor seconds to find a certified bound, to verify it, and to extract a minimiser."""
    print("\n| problem | variables | sparsity | side | gap | minimize | verify | minimizers |")
    for name, p in [
        ("chained Rosenbrock", problems.rosenbrock(10)),
        ("chained Rosenbrock", problems.rosenbrock(1000)),
        ("Broyden banded", problems.broyden_banded(30)),
        ("Broyden tridiagonal", problems.broyden_tridiagonal(300)),
        ("chained Wood", problems.wood(1000)),
        ("star", problems.star(1000)),
        ("grid", problems.grid(10)),
    ]:
        times = [time.process_time()]
        found = sos.minimize(p)
        times.append(time.process_time())
        assert found.status == "certified" and found.certificate.verify()
        times.append(time.process_time())
        gap = p(found.minimizers).min(initial=np.inf) - found.bound
        times.append(time.process_time())
        side = max(block.side for block in found.certificate.blocks)
        size = f"{len(p.names):,} | {found.sparsity} | {side}"
        seconds = " | ".join(f"{step:.1f}" for step in np.diff(times))
        print(f"| {name} | {size} | {gap:.0e} | {seconds} |", flush=True)


def main() -> None:
    sos.minimize(sos.variables("x") ** 2)  # loads the solvers
    dense_bounds()
    sparse_programs()


if __name__ == "__main__":
    main()
