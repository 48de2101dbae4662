"""The search for a method's worst attack."""

from robustcvx.harness.attack_search.api import WorstCase, worst_case

__all__ = ["WorstCase", "worst_case"]
