"""Accuracy and speed of the regression methods.

Run it on a quiet machine: OPENBLAS_NUM_THREADS=1 python experiments/benchmark_regression.py
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from measure import best_seconds, gram_seconds
from sklearn.linear_model import HuberRegressor, RANSACRegressor

import robustcvx as rcx
from robustcvx.datasets import contaminated

METHODS = ["auto", "filter", "primal_dual", "sever", "huber", "ransac", "least_squares"]
SEEDS = 2
CLUSTERS = [{"distance": d, "spread": s} for d in (4, 10, 30) for s in (0, 1)]
# Each row of the table is the worst case over its settings.
CASES: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "leverage cluster, residual 5": ("leverage", CLUSTERS),
    "the same, ‖β‖ = 10⁶, variances down to 0.01": (
        "leverage",
        [{**each, "norm": 1e6, "least_variance": 0.01} for each in CLUSTERS],
    ),
    "leverage cluster, residual 2": ("leverage", [{**each, "residual": 2} for each in CLUSTERS]),
    "leverage cluster, eps = 0.4": ("leverage", [{"eps": 0.4, "distance": d} for d in (4, 30)]),
    "vertical, residual 3 to 100": ("vertical", [{"residual": r} for r in (3, 5, 100)]),
    "rival model, slope 1 to 10": ("rival_model", [{"slope": s} for s in (1, 3, 10)]),
    "no outliers": ("vertical", [{"residual": 0}]),
}


def error_ratios(attack: str, settings: dict[str, Any]) -> np.ndarray:
    """Each method's root mean square error, over that of least squares on the inliers."""
    squares = np.zeros(len(METHODS) + 1)
    for seed in range(SEEDS):
        options = {"n": 10_000, "d": 50, "eps": 0.1, "intercept": 3, **settings}
        data = contaminated("linear", attack=attack, rng=seed, **options)
        X, y = data.inputs
        clean = data.is_inlier | (settings.get("residual") == 0)
        fits = [rcx.robust_regression(X, y, data.eps, method=method) for method in METHODS]
        fits.append(rcx.robust_regression(X[clean], y[clean], 0))
        truth = np.r_[data.law.model.value, data.law.model.intercept]
        squares += [np.sum((np.r_[fit.value, fit.intercept] - truth) ** 2) for fit in fits]
    return np.sqrt(squares[:-1] / squares[-1])


def print_accuracy() -> None:
    print("| attack | " + " | ".join(f"`{method}`" for method in METHODS) + " |")
    print("|---" + "|--:" * len(METHODS) + "|")
    for label, (attack, settings) in CASES.items():
        worst = np.max([error_ratios(attack, each) for each in settings], axis=0)
        print(f"| {label} | " + " | ".join(f"{ratio:.3g}" for ratio in worst) + " |")


def print_speed() -> None:
    """scikit-learn's estimators run at their defaults, on data as well scaled as they need."""
    print("| n | d | `X.T @ X` | `auto` | `HuberRegressor` | `RANSACRegressor` |")
    print("|--:" * 6 + "|")
    for n, d in ((50, 3), (1000, 10), (10_000, 50), (100_000, 100), (100_000, 200)):
        X, y = contaminated("linear", n=n, d=d, eps=0.1, attack="leverage").inputs
        calls = [partial(rcx.robust_regression, eps=0.1), HuberRegressor().fit]
        calls.append(RANSACRegressor(random_state=0).fit)
        seconds = [gram_seconds(X), *(best_seconds(partial(call, X, y)) for call in calls)]
        print(f"| {n:,} | {d} | " + " | ".join(f"{1000 * each:.1f}" for each in seconds) + " |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # scikit-learn's, about convergence
    print_accuracy()
    print("\nMilliseconds:\n")
    print_speed()
