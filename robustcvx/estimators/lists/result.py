"""A list of candidates, and a bound on its error that holds whichever rows are the inliers."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.certificate import TOLERANCE
from robustcvx.core.checks import as_samples
from robustcvx.core.estimate import Estimate, Status
from robustcvx.core.moments import top_eigenvalue
from robustcvx.estimators.lists.geometry import Cloud, shrunk
from robustcvx.estimators.lists.problem import ListProblem

CERTIFIED_MULTIPLE = 5.0  # of s/√alpha; 1/alpha clean clusters come to 2
_MESSAGES = {
    Status.CERTIFIED: (
        "Whichever rows are the inliers, their mean is within the error bound of a candidate."
    ),
    Status.ABOVE_THRESHOLD: (
        "Not certified: too many rows lie far from every candidate to prove that the inliers "
        "aren't among them. Wide noise does this even when the list is right, as does too small "
        "a sigma. The certificate's larger error bound still holds."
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
    candidate is within the root of the sum of the squared numerators.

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

    def verify(self, X: ArrayLike) -> bool:
        """Recompute the bound from X with NumPy. True only if it holds, within the threshold."""
        samples = as_samples(X)
        if samples.shape[1] != self.candidates.shape[1]:
            return False
        value = cover_radius(samples, self.candidates, self.alpha, self.deviation)
        return value * (1 - TOLERANCE) <= self.value <= min(self.threshold, self.error_bound)


@dataclass(frozen=True, eq=False)
class ListEstimate(Estimate):
    """An `Estimate` whose value has one row a candidate, the best supported first.

    Attributes:
        shares: The share of the rows that lie nearest to each candidate.
    """

    certificate: CoverCertificate | None = None  # type: ignore[assignment]
    shares: Array = field(kw_only=True)

    @property
    def message(self) -> str:
        return _MESSAGES[self.status]


def listed(problem: ListProblem, candidates: Array) -> ListEstimate:
    """Any method's candidates, with the certificate that they earn."""
    n, d = problem.X.shape
    counts = np.bincount(Cloud(problem.X).nearest(candidates), minlength=len(candidates))
    order = np.argsort(-counts, kind="stable")
    candidates, shares = candidates[order], counts[order] / n
    if problem.sigma is None:
        return ListEstimate(candidates, shares=shares)
    sampling = problem.sigma * (math.sqrt(d) + 3) / math.sqrt(problem.inliers)
    deviation = problem.sigma + sampling
    value = cover_radius(problem.X, candidates, problem.alpha, deviation)
    threshold = CERTIFIED_MULTIPLE * deviation / math.sqrt(problem.alpha)
    proof = CoverCertificate(
        candidates, problem.alpha, deviation, value, threshold, value + sampling
    )
    status = Status.CERTIFIED if value <= threshold else Status.ABOVE_THRESHOLD
    return ListEstimate(candidates, status=status, certificate=proof, shares=shares)


def cover_radius(X: Array, candidates: Array, alpha: float, deviation: float) -> float:
    """The certificate's bound. It may leave out the farthest rows, as if they were all inliers."""
    distances = Cloud(X).distances(candidates)
    cells, reach = distances.argmin(axis=0), distances.min(axis=0)
    inliers, order = alpha * len(X), np.argsort(-reach, kind="stable")
    far = int((reach / (math.sqrt(X.shape[1]) + 4) > deviation).sum())
    left_out = min(far, math.floor(0.75 * inliers))
    cells[order[:left_out]] = -1
    terms = []
    for cell in np.unique(cells[cells >= 0]):
        offsets, unit = shrunk(X[cells == cell], candidates[cell])
        moment = top_eigenvalue(offsets, np.full(len(offsets), 1 / inliers))
        terms.append(deviation + unit * math.sqrt(moment))
    return math.hypot(*terms) / math.sqrt(1 - left_out / inliers)
