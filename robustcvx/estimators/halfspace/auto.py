"""The default method: a capped logistic fit, freed of planted clusters and of bad local minima."""

from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified
from robustcvx.estimators.halfspace.rivals import between_rivals
from robustcvx.estimators.halfspace.search import without_clusters


def auto(problem: HalfspaceProblem) -> HalfspaceEstimate:
    """Localisation (book 7.3.2) by a bounded loss, where the book samples a band and filters it.

    1. Fit a logistic model in which each label is wrong with probability eps. Its boundary
       sharpens as far as the labels allow, so it suits separable and overlapping classes alike.
    2. While the boundary is in dispute, look for a planted cluster among the rows that pull at it.
       Fit again without them, and keep that fit if the loss falls far enough.
    3. If more than an eps share of the labels is still wrong, look for halfspaces that do better,
       and take their midpoint.

    The loss isn't convex, so the book's O(eps) bound isn't proved for this method. The
    certificate bounds the error afterwards.
    """
    best, history = without_clusters(problem)
    fit = between_rivals(best.model, best.fit, best.weights, problem.eps, best.allowed(problem.eps))
    halfspace = best.features.restore(fit.coefficients, fit.intercept, problem.fit_intercept)
    return certified(problem, *halfspace, best.weights * best.model.trust(fit), history)
