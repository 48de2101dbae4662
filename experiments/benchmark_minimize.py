"""The table of docs/optimization.md: python experiments/benchmark_minimize.py."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import expit

import robustcvx as rcx


def show(name: object, cells: Iterable[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{cell:.3f}" for cell in cells) + " |", flush=True)


def sample(loss: str, attack: str | int, n: int = 4000, d: int = 20) -> tuple[Any, Any]:
    """The first tenth is corrupted. A number is the distance of a cluster of leverage points."""
    rng, bad = np.random.default_rng(0), slice(n // 10)
    X, beta, axis = rng.standard_normal((n, d)), np.full(d, 3 / d**0.5), np.eye(d)[0]
    noise = rng.standard_normal(n)
    y = X @ beta + noise if loss == "squared" else np.sign(expit(X @ beta) - rng.random(n))
    if attack == "surest flips":
        order = np.argsort(-y * (X @ beta))
        X, y = X[order], y[order]
    if isinstance(attack, int):
        X[bad] += attack * (axis + beta / 3) / np.linalg.norm(axis + beta / 3)
        y[bad] = X[bad] @ beta + noise[bad] + 5 if loss == "squared" else -1
    elif attack != "clean":
        y[bad] *= -1
    return X, y


def minimiser(loss: str, X: Any, y: Any, method: str) -> Any:
    def gradients(w: Any) -> Any:
        return X * (X @ w - y if loss == "squared" else -y * expit(-y * (X @ w)))[:, None]

    return rcx.robust_minimize(gradients, np.zeros(X.shape[1]), 0.1, method=method).value


def given_gradients() -> None:
    methods = ["undefended", "sever", "filter", "auto"]
    print("Distance to the inliers' minimiser:", *methods)
    for loss in ("squared", "logistic"):
        for attack in ("clean", "random flips", "surest flips", 4, 10, 30):
            X, y = sample(loss, attack)
            inliers = slice(0 if attack == "clean" else len(X) // 10, None)
            target = minimiser(loss, X[inliers], y[inliers], "undefended")
            errors = (np.linalg.norm(minimiser(loss, X, y, name) - target) for name in methods)
            show(f"{loss}, {attack}", errors)


if __name__ == "__main__":
    given_gradients()
