"""What `robust_regression` returns."""

from robustcvx.core.linear import LinearEstimate


class RegressionEstimate(LinearEstimate):
    """A linear model of a real response."""

    @property
    def message(self) -> str:
        """What the status means, and what to do about it."""
        return (
            "Not certified: no regression method gives a certificate, since gradients that look "
            "clean bound the error only if the features' covariance is known. Look at the rows of "
            "least weight, and compare with the fit at a larger eps."
        )
