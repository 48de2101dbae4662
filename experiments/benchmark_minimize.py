"""The tables of docs/optimization.md: python experiments/benchmark_minimize.py [SEVER_FOLDER].

The folder holds enron_data.mat and the Enron attacks. Without it, only the synthetic
tables are printed.
"""

import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import robustcvx as rcx


def show(name: object, cells: Iterable[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{cell:.3f}" for cell in cells) + " |", flush=True)


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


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


def enron(folder: Path) -> None:
    mail = io.loadmat(folder / "enron_data.mat")
    poison = io.loadmat(folder / "enron_attack_eps0.01_grad_36.mat")
    X = sparse.vstack([mail["X_train"], poison["X_attack"]])
    y = np.append(mail["y_train"], poison["y_attack"])
    timing("Enron, hinge", X.tocsr(), y, 0.01, "hinge", LinearSVC(C=1 / 376, loss="hinge"))
    timing("Enron, logistic", X.tocsr(), y, 0.01, "logistic", LogisticRegression(C=0.1))


def timing(name: str, X: Any, y: Any, eps: float, loss: str, peer: Any) -> None:
    fit = partial(rcx.robust_classification, X, y, eps, loss=loss, ridge=1 / peer.C)
    jobs = [partial(fit, method=method) for method in ("undefended", "sever", "auto")]
    print("CPU seconds: scikit-learn undefended sever auto")
    show(name, map(cpu_seconds, [partial(peer.fit, X, y), *jobs]))


if __name__ == "__main__":
    sever_folder = Path(sys.argv[1]) if sys.argv[1:] else None
    given_gradients()
    timing(
        "10,000 × 50", *sample("logistic", 10, 10_000, 50), 0.1, "logistic", LogisticRegression()
    )
    if sever_folder:
        enron(sever_folder)
