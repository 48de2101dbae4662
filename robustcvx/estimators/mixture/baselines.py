"""k-means and EM from scikit-learn. Neither allows for outliers."""

import warnings
from typing import Any

import numpy as np

from robustcvx.core.errors import InputError
from robustcvx.core.scaling import Frame
from robustcvx.estimators.mixture.problem import MixtureEstimate, MixtureProblem

_FARTHEST = 1e6  # in the frame's units; rows beyond it are pulled in, or their squares would swamp
_STARTS = 10


def k_means(problem: MixtureProblem) -> MixtureEstimate:
    """Lloyd's algorithm, the best of 10 k-means++ starts."""
    from sklearn.cluster import KMeans

    return _fitted(problem, KMeans(problem.n_clusters, n_init=_STARTS), "cluster_centers_")


def em(problem: MixtureProblem) -> MixtureEstimate:
    """Expectation-maximisation for round Gaussians, the best of 10 starts."""
    from sklearn.mixture import GaussianMixture

    if len(problem.X) < 2:
        raise InputError("method='em' needs at least 2 rows.")
    model = GaussianMixture(problem.n_clusters, covariance_type="spherical", n_init=_STARTS)
    return _fitted(problem, model, "means_")


def _fitted(problem: MixtureProblem, model: Any, centers: str) -> MixtureEstimate:
    from sklearn.exceptions import ConvergenceWarning

    frame = Frame.around(problem.X, 0.5)
    model.set_params(random_state=int(problem.rng.integers(2**32)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = model.fit_predict(frame.clipped(problem.X, _FARTHEST))
    return MixtureEstimate(frame.restore(getattr(model, centers)), labels=labels.astype(np.intp))
