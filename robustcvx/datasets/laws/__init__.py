"""Where clean rows come from. A law is `law(rng, *, options) -> Inliers`."""

from collections.abc import Callable

from robustcvx.datasets.laws import axes, non_gaussian, real, sparse
from robustcvx.datasets.laws.base import Inliers
from robustcvx.datasets.laws.mixture import mixture
from robustcvx.datasets.laws.normal import gaussian

INLIER_LAWS: dict[str, Callable[..., Inliers]] = {
    "gaussian": gaussian,
    "sparse_gaussian": sparse.sparse_gaussian,
    "spiked": sparse.spiked,
    "mixture": mixture,
    "wide_axes": axes.wide_axes,
    "student_t": non_gaussian.student_t,
    "log_concave": non_gaussian.log_concave,
    "pareto": non_gaussian.pareto,
    "bernoulli": non_gaussian.bernoulli,
    "digits": real.digits,
    "embeddings": real.embeddings,
    "europe": axes.europe,
}

__all__ = ["INLIER_LAWS", "Inliers"]
