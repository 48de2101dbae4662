"""A list of candidates, and a bound on its error that holds whichever rows are the inliers."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.certificate import TOLERANCE
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Estimate, Status
from robustcvx.core.geometry import PointSet, assigned, groups_of
from robustcvx.core.moments import top_eigenvalue
from robustcvx.estimators.lists.problem import ListProblem

CERTIFIED_MULTIPLE = 5.0  # of s/√alpha; 1/alpha clean clusters come to 2
_MOST_LEFT_OUT = 0.75  # of the inliers
_UNSEEN = 0.1  # of the inliers: so many may hide among far rows, a few in each batch
_BATCH = 500
_MESSAGES = {
    Status.CERTIFIED: (
        "Whichever rows are the inliers, their mean is within the error bound of a candidate."
    ),
    Status.ABOVE_THRESHOLD: (
        "Not certified: too many rows lie far from every candidate to prove that the inliers "
        "aren't among them. Too small a sigma does this, as can noise that is only a few times "
        "wider than the inliers. The certificate's larger error bound still holds."
    ),
    Status.UNCERTIFIED: (
        "Not certified: with no scale, any rows could be the inliers. Give sigma to get a bound."
    ),
}


@dataclass(frozen=True, eq=False)
class CoverCertificate:
    """Any alpha share of the rows with covariance ⪯ s² I has its mean near a candidate.

    Give each row to its nearest candidate. If cell j has nⱼ rows, with top second moment λⱼ about
    its candidate, and holds a share pⱼ of those rows, then by book Lemma 5.13 the candidate is
    within (s + √(λⱼ nⱼ / (alpha n))) / √pⱼ of their mean. The pⱼ add up to 1, so the nearest
    candidate is within the root of the sum of the squared numerators. Far rows may be left out, at
    the penalty of as many inliers as could be among them.

    Attributes:
        candidates: The list.
        alpha: The inliers' least share.
        deviation: s, which is sigma with an allowance for sampling.
        value: The bound on the distance to the inliers' sample mean.
        threshold: The largest value that counts as certified.
        error_bound: The value plus the sample mean's own error.
    """

    candidates: Array = field(repr=False)
    alpha: float
    deviation: float
    value: float
    threshold: float
    error_bound: float

    @property
    def assumption(self) -> str:
        return f"a share {self.alpha:g} of inliers, with covariance at most {self.deviation:.3g}² I"

    def verify(self, X: ArrayLike) -> bool:
        """Recompute the bound from X with NumPy. True only if it holds, within the threshold."""
        samples = as_samples(X)
        if samples.shape[1] != self.candidates.shape[1]:
            return False
        value = cover_radius(samples, self.candidates, self.alpha, self.deviation)
        relative = _sampling_error(self.alpha * len(samples), samples.shape[1])
        bound = value + self.deviation * relative / (1 + relative)
        least = 1 - TOLERANCE
        return value * least <= self.value <= self.threshold and bound * least <= self.error_bound


@dataclass(frozen=True, eq=False)
class ListEstimate(Estimate):
    """An `Estimate` whose value has one row a candidate, the best supported first.

    Attributes:
        shares: The share of the rows that lie nearest to each candidate.
    """

    certificate: CoverCertificate | None = None
    shares: Array = field(kw_only=True)

    @property
    def message(self) -> str:
        return _MESSAGES[self.status]


def listed(problem: ListProblem, candidates: Array) -> ListEstimate:
    """Any method's candidates, with the certificate that they earn."""
    n, d = problem.X.shape
    counts = np.bincount(assigned(problem.X, candidates)[0], minlength=len(candidates))
    order = np.argsort(-counts, kind="stable")
    candidates, shares = candidates[order], counts[order] / n
    if problem.sigma is None:
        return ListEstimate(candidates, shares=shares)
    sampling = problem.sigma * _sampling_error(problem.alpha * n, d)
    deviation = problem.sigma + sampling
    value = cover_radius(problem.X, candidates, problem.alpha, deviation)
    threshold = CERTIFIED_MULTIPLE * deviation / math.sqrt(problem.alpha)
    proof = CoverCertificate(
        candidates, problem.alpha, deviation, value, threshold, value + sampling
    )
    status = Status.CERTIFIED if value <= threshold else Status.ABOVE_THRESHOLD
    return ListEstimate(candidates, status=status, certificate=proof, shares=shares)


def _sampling_error(inliers: float, d: int) -> float:
    """Of the inliers' sample mean and top deviation, in units of sigma."""
    return (math.sqrt(d) + 3) / math.sqrt(inliers)


def cover_radius(X: Array, candidates: Array, alpha: float, deviation: float) -> float:
    """The certificate's bound. It leaves out the far rows, or as many of them as it can afford."""
    (cells, lengths), inliers = assigned(X, candidates), alpha * len(X)
    far = np.flatnonzero(lengths / (math.sqrt(X.shape[1]) + 4) > deviation)
    lost = _inliers_among(X, far, inliers, deviation)
    is_vacuous = len(X) - len(far) + lost < inliers  # no rows could be the inliers at this sigma
    if is_vacuous or lost > _MOST_LEFT_OUT * inliers:
        lost = min(len(far), math.floor(_MOST_LEFT_OUT * inliers))
        far = far[np.argsort(-lengths[far], kind="stable")[:lost]]
    near, terms = np.delete(np.arange(len(X)), far), []
    for cell in (near[group] for group in groups_of(cells[near])):
        offsets, unit = X[cell], float(lengths[cell].max()) or 1.0
        offsets /= 2  # so that no difference overflows
        offsets -= candidates[cells[cell[0]]] / 2
        offsets /= unit
        moment = top_eigenvalue(offsets, np.full(len(cell), 4 / inliers))
        terms.append(deviation + unit * math.sqrt(moment))
    return math.hypot(*terms) / math.sqrt(1 - lost / inliers)


def _inliers_among(X: Array, rows: Indices, inliers: float, deviation: float) -> int:
    """At most how many of these rows are inliers, given how far they lie from each other.

    Cut them into batches. If one holds q inliers or more, their squared offsets from their own mean
    add up to at least their costs: half of each one's mean squared distance to its q nearest rows
    there. Over all batches that can't exceed the inliers' total, which is d s² for each.
    """
    if len(rows) <= _UNSEEN * inliers:
        return len(rows)
    batches = np.array_split(rows, math.ceil(len(rows) / _BATCH))
    q, costs = min(math.ceil(_UNSEEN * inliers / len(batches)), len(batches[-1])), []
    with np.errstate(over="ignore"):
        for batch in (X[batch] for batch in batches):
            nearest = np.partition(PointSet(batch).distances(batch), q - 1)[:, :q]
            costs.append(((nearest / deviation) ** 2).mean(axis=1) / 2)
        affordable = np.cumsum(np.sort(np.concatenate(costs))) <= inliers * X.shape[1]
    return min(len(rows), (q - 1) * len(batches) + int(affordable.sum()) + 1)
