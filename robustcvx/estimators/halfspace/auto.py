"""The default method: the density filter on the features, and then a capped logistic fit."""

from dataclasses import replace

from robustcvx.estimators.halfspace.filtered import filtered_fit
from robustcvx.estimators.halfspace.problem import HalfspaceProblem
from robustcvx.estimators.halfspace.result import HalfspaceEstimate, certified

_FEWER_FLIPS = 3


def auto(problem: HalfspaceProblem) -> HalfspaceEstimate:
    """Localisation (book 7.3.2) by a bounded loss, where the book samples a band and filters it.

    1. Fit a logistic model in which each label is wrong with probability eps. Its boundary
       sharpens as far as the labels allow, so it suits separable and overlapping classes alike.
    2. Unless that boundary is sharp, fit again to the rows that the density filter keeps.
    3. If it still isn't, fit a model with fewer flips too, and take the likelier. Where two
       halfspaces suit the labels, this fit lands between them (`rival`, in
       experiments/benchmarks/halfspace.py).

    The loss isn't convex, so the book's O(eps) bound isn't proved for this method. The
    certificate bounds the error afterwards.
    """
    found, history = filtered_fit(problem)
    model, fit, weights = found.model, found.fit, found.weights
    if model.flip and not (found.has_few_rows or found.is_sharp(problem.eps)):
        stricter = replace(model, flip=model.flip / _FEWER_FLIPS)
        if stricter.loss(other := stricter.fit(weights), weights) < model.loss(fit, weights):
            model, fit = stricter, other
    halfspace = found.whitener.restore(fit.coefficients, fit.intercept, problem.fit_intercept)
    return certified(problem, *halfspace, weights * model.posteriors(fit), history)
