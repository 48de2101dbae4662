"""How good the attack search is: against the listed attacks, and against a known worst case.

Usage: python experiments/benchmark_search.py [median|weak] [SEARCHES]
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np

import robustcvx as rcx
from robustcvx.core.arrays import Array
from robustcvx.datasets import ATTACKS, contaminated
from robustcvx.harness import TASKS
from robustcvx.harness.attack_search.families import family_of

EPS = 0.1


def near_the_median(X: Array, eps: float) -> Array:
    distances = np.linalg.norm(X - np.median(X, axis=0), axis=1)
    return X[distances < 1.5 * np.median(distances)].mean(axis=0)


def three_deviations(X: Array, eps: float) -> Array:
    return X[(np.abs(X - X.mean(axis=0)) < 3 * X.std(axis=0)).all(axis=1)].mean(axis=0)


def one_spectral_pass(X: Array, eps: float) -> Array:
    along = X @ np.linalg.eigh(np.cov(X.T))[1][:, -1]
    scores = np.abs(along - np.median(along))
    return X[scores <= np.quantile(scores, 1 - eps)].mean(axis=0)


def winsorized(X: Array, eps: float) -> Array:
    return np.clip(X, *np.quantile(X, [1.5 * eps, 1 - 1.5 * eps], axis=0)).mean(axis=0)


def short_rows(X: Array, eps: float) -> Array:
    lengths = np.linalg.norm(X - np.median(X, axis=0), axis=1)
    return np.cov(X[lengths < 2 * np.median(lengths)].T)


def small_rows(X: Array, y: Array, eps: float) -> Array:
    kept = (np.abs(y) < 4 * np.median(np.abs(y))) & (np.abs(X) < 4).all(axis=1)
    return np.linalg.lstsq(X[kept], y[kept])[0]


WEAK: dict[Callable[..., Array], tuple[str, str]] = {
    near_the_median: ("mean", "gaussian"),
    three_deviations: ("mean", "gaussian"),
    one_spectral_pass: ("mean", "gaussian"),
    winsorized: ("mean", "gaussian"),
    short_rows: ("covariance", "gaussian"),
    small_rows: ("regression", "linear"),
}
DATA: dict[str, Any] = {"n": 2000, "d": 10, "eps": EPS, "contamination": "additive"}


def mean_error(method: Callable[..., Array], attack: Any, seeds: range) -> float:
    task, errors = TASKS[WEAK[method][0]], []
    for seed in seeds:
        data = contaminated(WEAK[method][1], attack=attack, rng=seed, **DATA)
        estimate = task.as_estimate(method(*data.inputs, EPS), data)
        errors.append(task.measure(estimate, data)["error"])
    return float(np.mean(errors))


def listed_attacks() -> Iterator[dict[str, Any]]:
    """Each listed attack, with each of its options in turn at 40 values."""
    for name in ATTACKS.keys() - {"groups", "profile"}:
        family = family_of(name, DATA["d"], 1.0)
        yield family.at(family.default)
        for step in np.eye(len(family.default)):
            for level in np.linspace(0.01, 0.99, 40):
                yield family.at(np.where(step, NormalDist().inv_cdf(level), family.default))


def best_listed(method: Callable[..., Array]) -> tuple[float, str]:
    errors = {}
    for line, attack in {str(attack): attack for attack in listed_attacks()}.items():
        with suppress(rcx.InputError):
            errors[line] = mean_error(method, attack, range(2)), attack
    finalists = sorted(errors.values(), key=lambda pair: -pair[0])[:10]
    return max((mean_error(method, one, range(2, 22)), one["name"]) for _, one in finalists)


def weak(searches: int) -> None:
    print("| method | best listed attack | search: least, median | largest gap on new seeds |")
    print("|---|---|---|---|")
    for method, (task, law) in WEAK.items():
        found = [rcx.worst_case(method, task, law, rng=seed, **DATA) for seed in range(searches)]
        errors = [one.error for one in found]
        gap = max(abs(mean_error(method, f.attack, range(100, 140)) / f.error - 1) for f in found)
        listed = "{:.2f} (`{}`)".format(*best_listed(method))
        searched = f"{min(errors):.2f}, {np.median(errors):.2f}"
        print(f"| `{method.__name__}` | {listed} | {searched} | {gap:.0%} |")


def median(searches: int) -> None:
    for model, share in {"additive": 1 / (2 - 2 * EPS), "strong": 1 / 2 + EPS}.items():
        settings = {"n": 100_000, "d": 1, "eps": EPS, "contamination": model}
        errors = [rcx.worst_case("median", rng=s, **settings).error for s in range(searches)]
        print(f"{model}: known {NormalDist().inv_cdf(share):.4f}, found {np.round(errors, 4)}")


if __name__ == "__main__":
    for name in sys.argv[1:2] or ["median", "weak"]:
        {"median": median, "weak": weak}[name](int(sys.argv[2]) if sys.argv[2:] else 5)
