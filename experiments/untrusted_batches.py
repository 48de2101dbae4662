"""Learning a distribution from untrusted batches, with the ℓ1 relaxation (book exercise 2.8).

Each of n users sends `size` draws from a distribution on d symbols, and an eps share of them lie.
A batch's frequencies have variance at most 1/size along any v with ‖v‖∞ ≤ 1, whatever the
distribution. So the ℓ1 relaxation needs no knowledge of it, and the error is O(√(eps/size)) in ℓ1.
The spectral one must allow for the commonest symbol's variance, under which liars can hide.

    python experiments/untrusted_batches.py
"""

import numpy as np

import robustcvx as rcx
from robustcvx.core.arrays import Array
from robustcvx.relaxations import Lp


class Batches(Lp):
    """The ℓ1 set, held to a total variance of sigma², where Gaussian rows would have d·sigma²."""

    def threshold(self, n: int, d: int) -> float:
        return super().threshold(n, d) / d


def learn(frequencies: Array, size: int, eps: float) -> Array:
    """The distribution, from one row of frequencies a batch."""
    knowledge = {"sigma": size**-0.5, "assume": "bounded"}
    return rcx.robust_mean(
        frequencies, eps, method="filter", relaxation=Batches(1), **knowledge
    ).value


def worst_errors(n: int = 4000, d: int = 60, size: int = 200, eps: float = 0.1) -> dict[str, float]:
    """Each method's ℓ1 error, at the worst amount of mass that liars move among rare symbols."""
    rng = np.random.default_rng(0)
    truth = np.append([0.25, 0.25], np.full(d - 2, 0.5 / (d - 2)))
    tilt = np.append([0, 0], np.resize([1, -1], d - 2))
    worst: dict[str, float] = {}
    for strength in (0.2, 0.4, 0.6, 0.8, 1.0):
        lie = truth * (1 + strength * tilt)
        frequencies = rng.multinomial(size, truth, n) / size
        frequencies[: int(eps * n)] = rng.multinomial(size, lie / lie.sum(), int(eps * n)) / size
        estimates = {
            "sample mean": frequencies.mean(axis=0),
            "spectral filter": rcx.robust_mean(frequencies, eps, method="filter").value,
            "ℓ1 filter": learn(frequencies, size, eps),
            "honest batches": frequencies[int(eps * n) :].mean(axis=0),
        }
        for name, estimate in estimates.items():
            worst[name] = max(worst.get(name, 0), float(np.abs(estimate - truth).sum()))
    return worst


if __name__ == "__main__":
    for name, error in worst_errors().items():
        print(f"{name:16} {error:.4f}")
