"""Witness sets: the convex sets that test weighted data for too much spread."""

from robustcvx.relaxations.base import Cuts, Maximum, Relaxation, Reweighting, Separation
from robustcvx.relaxations.quantum_entropy import QuantumEntropy
from robustcvx.relaxations.spectral import Spectral

__all__ = [
    "Cuts",
    "Maximum",
    "QuantumEntropy",
    "Relaxation",
    "Reweighting",
    "Separation",
    "Spectral",
]
