"""What a data set and a contamination model allow any estimator to achieve."""

from robustcvx.estimators.diagnostics.floor import error_floor
from robustcvx.estimators.diagnostics.stable import Bounds, Stability, stability

__all__ = ["Bounds", "Stability", "error_floor", "stability"]
