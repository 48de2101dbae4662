"""The spectral relaxation, answered with one entropy-regularised witness."""

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.checks import as_positive
from robustcvx.core.moments import squared_norms, top_eigenvalue
from robustcvx.relaxations.answers import Separation
from robustcvx.relaxations.spectral import Spectral

_MAX_DOUBLINGS = 60
_NEGLIGIBLE = 1e-4  # of the witness's trace


class QuantumEntropy(Spectral):
    """The witness U ∝ exp(αΣ/‖Σ‖) of Dong, Hopkins and Li, which looks at all wide directions.

    It maximises ⟨Σ/‖Σ‖, U⟩ plus the von Neumann entropy of U over α. A cut must be violated, so
    α is doubled from `alpha` until ⟨Σ, U⟩ is most of the way from the level to ‖Σ‖.
    """

    def __init__(self, alpha: float = 4.0) -> None:
        self.alpha = as_positive(alpha, "alpha")

    def separate_spectrum(self, values: Array, axes: Array, level: float) -> Separation:
        for doublings in range(_MAX_DOUBLINGS):
            shares = softmax_shares(values, self.alpha * 2**doublings)
            if values[0] <= level or shares @ values >= 0.25 * level + 0.75 * values[0]:
                break
        used = shares > _NEGLIGIBLE / len(shares)
        root = axes[:, used] * np.sqrt(shares[used])
        return Separation(
            float(values[0]),
            lambda rows: squared_norms(rows @ root)[None],
            top_eigenvalue,
            lambda: [root],
        )


def softmax_shares(values: Array, alpha: float) -> Array:
    """The eigenvalues of U ∝ exp(αΣ/‖Σ‖) with trace 1, from Σ's (largest first)."""
    shares = np.exp(alpha * (values / max(values[0], np.finfo(float).tiny) - 1))
    return np.asarray(shares / shares.sum())
