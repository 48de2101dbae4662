"""What a data set and a contamination model allow any estimator to achieve."""

from robustcvx.estimators.diagnostics.floor import error_floor

__all__ = ["error_floor"]
