"""A checked request for a clustering, and the answer to it."""

from dataclasses import dataclass, field

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.core.estimate import Estimate, Status
from robustcvx.core.geometry import assigned
from robustcvx.estimators.lists import Group, ListProblem, MeanStep
from robustcvx.estimators.mixture.unequal import QuadraticRule

_LEAST_EPS, _MOST_EPS = 0.05, 0.45
_MESSAGES = {
    Status.ABOVE_THRESHOLD: (
        "Not certified: a cluster spreads more than one component would. Raise n_clusters or eps; "
        "if you gave sigma, raise it or leave it out."
    ),
    Status.UNCERTIFIED: (
        "Not certified: nothing proves that each cluster is one component. If it is, the "
        "certificates in `parts`, where the method gives them, bound the centres' errors."
    ),
}


@dataclass(frozen=True, eq=False)
class MixtureEstimate(Estimate):
    """An `Estimate` whose value has one row a cluster. Outliers have no weight.

    Attributes:
        labels: The cluster of each row of X, from 0. Outliers too get the nearest one.
        parts: Each cluster's robust mean, with its certificate for the rows `X[members[j]]`.
        members: The rows that each centre was estimated from.
        rule: The Gaussians with full covariances that gave the labels, if any did.
    """

    labels: Indices = field(kw_only=True, repr=False)
    parts: tuple[Estimate, ...] = field(default=(), repr=False)
    members: tuple[Indices, ...] = field(default=(), repr=False)
    rule: QuadraticRule | None = field(default=None, repr=False)

    @property
    def message(self) -> str:
        return _MESSAGES[self.status]


@dataclass(frozen=True, eq=False)
class MixtureProblem(ListProblem):
    """A `ListProblem` in which alpha is the share of each of `n_clusters` equal components."""

    n_clusters: int
    eps: float

    def clustered(self, clusters: list[Group], step: MeanStep) -> MixtureEstimate:
        """The answer from disjoint groups of rows: their robust means, largest group first."""
        n = len(self.X)
        groups = sorted((cluster.members for cluster in clusters), key=len, reverse=True)
        parts = [self.refined(group, self._eps_within(group), step) for group in groups]
        centers = np.array([part.value for part in parts])
        labels, weights = np.full(n, -1), np.zeros(n)
        for label, (group, part) in enumerate(zip(groups, parts, strict=True)):
            labels[group] = label
            weights[group] = 1 if part.weights is None else part.weights / part.weights.max()
        labels[labels < 0] = assigned(self.X[labels < 0], centers)[0]
        fits = all(
            part.status not in (Status.ABOVE_THRESHOLD, Status.ROUND_LIMIT) for part in parts
        )
        return MixtureEstimate(
            centers,
            weights / weights.sum(),
            Status.UNCERTIFIED if fits else Status.ABOVE_THRESHOLD,
            labels=labels,
            parts=tuple(parts),
            members=tuple(groups),
        )

    def _eps_within(self, group: Indices) -> float:
        """All the outliers may sit in one cluster, and its neighbours' tails with them."""
        return min(max(self.eps * len(self.X) / len(group), _LEAST_EPS), _MOST_EPS)
