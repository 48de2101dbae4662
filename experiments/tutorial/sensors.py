"""The second tutorial's idea: if one sensor explains y, test one sensor's gradients at a time."""

from typing import Annotated

import cvxpy as cp
import numpy as np
from pydantic import Field

import robustcvx as rcx
from robustcvx.datasets import Target

SIZE = 4  # columns a sensor


def sensors(d: int) -> np.ndarray:
    """Each sensor's column numbers."""
    return np.arange(d).reshape(-1, SIZE)


def best_sensor(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares on the one sensor that explains most of y."""
    groups = sensors(X.shape[1])
    parts = X.T[groups] * weights
    moments = parts @ y
    slopes = np.linalg.solve(parts @ X.T[groups].mT, moments[..., None])[..., 0]
    best = np.argmax(np.vecdot(slopes, moments))
    beta = np.zeros(X.shape[1])
    beta[groups[best]] = slopes[best]
    return beta


class OneSensor(rcx.Relaxation):
    """Witnesses that couple only the columns of one sensor."""

    def constraints(self, H: cp.Variable) -> list[cp.Constraint]:
        same_sensor = np.kron(np.eye(H.shape[0] // SIZE), np.ones((SIZE, SIZE)))
        return [H >> 0, cp.trace(H) <= 1, cp.multiply(1 - same_sensor, H) == 0]

    def maximize(self, S: np.ndarray, level: float | None = None) -> rcx.relaxations.Maximum:
        groups = sensors(len(S))
        values, axes = np.linalg.eigh(S[groups[:, :, None], groups[:, None, :]])
        best = np.argmax(values[:, -1])
        axis = np.zeros(len(S))
        axis[groups[best]] = axes[best, :, -1]
        value = max(float(values[best, -1]), 0.0)
        return rcx.relaxations.Maximum(np.outer(axis, axis) * (value > 0), value, value)


def estimate(X: np.ndarray, y: np.ndarray, eps: float, relaxation: rcx.Relaxation) -> np.ndarray:
    """`best_sensor`, under weights at which its gradients look clean."""
    return rcx.robust_fit(
        lambda weights: best_sensor(X, y, weights),
        lambda beta: X * (X @ beta - y)[:, None],
        len(X),
        eps,
        relaxation=relaxation,
    ).value


def one_sensor_law(rng: np.random.Generator, n: int, d: int) -> tuple[np.ndarray, ...]:
    """Standard Gaussian features and noise. The first sensor's coefficients are 1."""
    X, beta = rng.standard_normal((n, d)), 1.0 * (np.arange(d) < SIZE)
    return X, X @ beta + rng.standard_normal(n), beta


def aimed(
    target: Target,
    *,
    distance: Annotated[float, Field(ge=0, le=12)] = 3.0,
    residual: Annotated[float, Field(ge=-12, le=12)] = 3.0,
    spread: Annotated[float, Field(ge=0, le=2)] = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Leverage points along the true coefficients, where a random direction would rarely go."""
    beta = target.inliers.model.value
    rows = spread * target.noise() + distance * beta / np.linalg.norm(beta)
    return rows, rows @ beta + residual
