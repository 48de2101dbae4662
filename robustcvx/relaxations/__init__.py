"""Witness sets: the convex sets that test weighted data for too much spread."""

from robustcvx.relaxations.answers import Cuts, Maximum, Reweighting, Separation
from robustcvx.relaxations.base import Relaxation
from robustcvx.relaxations.moments import Moments
from robustcvx.relaxations.quantum_entropy import QuantumEntropy
from robustcvx.relaxations.sparse import Sparse
from robustcvx.relaxations.spectral import Spectral

__all__ = [
    "Cuts",
    "Maximum",
    "Moments",
    "QuantumEntropy",
    "Relaxation",
    "Reweighting",
    "Separation",
    "Sparse",
    "Spectral",
]
