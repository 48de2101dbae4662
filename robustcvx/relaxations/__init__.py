"""Witness sets: the convex sets that test weighted data for too much spread."""

from robustcvx.relaxations.base import Cuts, Maximum, Relaxation, Reweighting, Separation
from robustcvx.relaxations.spectral import Spectral

__all__ = ["Cuts", "Maximum", "Relaxation", "Reweighting", "Separation", "Spectral"]
