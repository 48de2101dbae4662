"""Clustering a mixture, of which some rows may be outliers."""

from robustcvx.estimators.mixture.api import MIXTURE_METHODS, cluster_mixture
from robustcvx.estimators.mixture.problem import MixtureEstimate

__all__ = ["MIXTURE_METHODS", "MixtureEstimate", "cluster_mixture"]
