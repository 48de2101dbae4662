"""The default method: fit, run the density filter, and fit to what it keeps.

The benchmarks that this package's comments name are in experiments/benchmarks/minimize.py.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.capped_simplex import removed_share
from robustcvx.core.checks import is_sparse
from robustcvx.core.estimate import Round, budget_note
from robustcvx.core.rows import Rows, dense, squared_lengths
from robustcvx.estimators.halfspace import HalfspaceProblem, discounted, flip_rate, label_weights
from robustcvx.estimators.mean import robust_mean
from robustcvx.estimators.minimize.gradient_filter import gradient_weights, wide_weights
from robustcvx.estimators.minimize.linear_model import LinearModel
from robustcvx.estimators.minimize.margins import MarginObjective
from robustcvx.estimators.minimize.problem import MinimizeProblem, Parameters
from robustcvx.estimators.minimize.result import Minimum, minimum

_MAX_SIDE = 1500  # of a matrix that is factored
_FITS, _EM_FITS = 5, 25
_SETTLED = 0.01  # of eps
_EXTRA = 0.03  # of the rows: what the filter may take from sparse gradients, beyond eps
_BUDGET = 1.1  # times eps
_EVIDENCE = 4.0  # of log-likelihood


def auto(problem: MinimizeProblem) -> Minimum:
    """Fit, run the density filter on the gradients, and fit to the samples that it keeps.

    Where the gradients are a linear model's, the filter gets the data behind them. A built-in
    classifier with full features gives those directly. It is a heuristic, with no guarantee.
    """
    objective, eps = problem.objective, problem.eps
    loss = objective.loss if isinstance(objective, MarginObjective) else None
    if loss and eps and loss.design.is_full and min(loss.X.shape) <= _MAX_SIDE:
        X, has_intercept = dense(loss.X), loss.design.has_intercept
        labelled = HalfspaceProblem(X, loss.signs, eps, None, has_intercept, problem.rng)
        weights, history = label_weights(labelled)
        fit = objective.fit(weights)
    else:
        run = _Alternation(problem)
        fit, weights, history = run.fit, run.weights, run.history
    found = minimum(objective.restore(fit.x), weights, fit.is_converged, history)
    return replace(found, reason=budget_note(weights, eps).strip())


class _Alternation:
    """Fits and filters in turn. Rows too far to compute with go first, and count toward eps."""

    def __init__(self, problem: MinimizeProblem) -> None:
        self._objective, self._rng = problem.objective, problem.rng
        self._near = ~self._objective.far(problem.eps)
        max_outliers = problem.eps * problem.n - np.sum(~self._near)
        self._eps = float(max_outliers / self._near.sum())
        self.weights, self.history = self._near.astype(float), list[Round]()
        self.fit = self._objective.fit(self.weights)
        if max_outliers > 1 - 1e-9:
            self._filter(self._gradients(self._objective.start))

    def _filter(self, first: Rows) -> None:
        eps, rng, model = self._eps, self._rng, None
        is_dense = not (is_sparse(first) or isinstance(self._objective, MarginObjective))
        if is_dense and _is_shift(first, self._gradients(self.fit.x)):
            weights = np.asarray(robust_mean(first, eps, rng=rng).weights)
            self._refit(weights / weights.max())
            return
        if is_dense and first.shape[1] <= min(_MAX_SIDE, len(first)):
            with np.errstate(all="ignore"):  # NaN fails each test
                model = LinearModel(self._gradients, self._objective.start, self.fit.x)
        if model and model.is_classifier:
            self._refit(model.margin_weights(eps, rng))
            self._discount_flips(model)
        elif model and (features := model.features) is not None:
            self._repeat(lambda: model.residual_weights(features, self.fit.x, eps, rng))
        elif is_sparse(first):
            self._on_sparse_gradients(first)
        else:
            self._on_dense_gradients(first)

    def _on_dense_gradients(self, first: Array) -> None:
        """A fit can hide a cluster, so the gradients at the start go first (`softmax, 10`)."""

        def kept(x: Array) -> Array:
            beyond = self._gradients(2 * self.fit.x - self._objective.start)
            return gradient_weights(self._gradients(x), first, beyond, self._eps, self._rng)

        self._refit(kept(self._objective.start))
        self._repeat(lambda: kept(self.fit.x))

    def _on_sparse_gradients(self, first: Rows) -> None:
        """Real tables have groups too, such as Enron's repeated mails, so more than eps may go.

        Rows are restored if a fit without them classifies them correctly. Of the others, those with
        the longest gradients stay out.
        """
        objective, near, wider = self._objective, self._near, min(self._eps + _EXTRA, 0.5)

        def kept() -> Array:
            rows = objective.gradients(self.fit)[near]
            is_wrong = objective.misclassified(self.fit)[near]
            is_out = is_wrong & (wide_weights(rows, wider, self._rng) == 0)
            lengths = squared_lengths(rows) * is_out
            return np.asarray(lengths <= np.quantile(lengths, 1 - _BUDGET * self._eps), float)

        tables = first, objective.gradients(self.fit)[near]
        if self._refit(np.prod([wide_weights(rows, wider, self._rng) for rows in tables], axis=0)):
            self._repeat(kept)

    def _discount_flips(self, model: LinearModel) -> None:
        """EM for labels flipped at random, which form no group (`logistic, random flips`).

        It starts without rows of high leverage, which could hold a wrong fit (`logistic, spread`),
        and is undone unless flips explain the labels clearly better.
        """
        plain, kept = (self.fit, self.weights, self.history.copy()), self.weights[self._near]
        if (budget := self._eps - removed_share(kept)) <= 0:
            return
        before, leverages = model.error_probabilities(self.fit.x), model.leverages() * kept
        self._refit(kept * (leverages <= np.quantile(leverages, 1 - budget)))
        rate, wrong = 0.0, model.error_probabilities(self.fit.x)
        for _ in range(_EM_FITS):
            odds = wrong / (1 - wrong)
            rate = flip_rate(odds[kept > 0] - 1, budget)
            is_moving = self._refit(discounted(kept, rate / (1 - rate) * odds, budget))
            wrong = model.error_probabilities(self.fit.x)
            if not is_moving:
                break
        if kept @ np.log(((1 - rate) * (1 - wrong) + rate * wrong) / (1 - before)) < _EVIDENCE:
            self.fit, self.weights, self.history = plain

    def _repeat(self, kept: Callable[[], Array]) -> None:
        for _ in range(_FITS):
            if not self._refit(kept()):
                break

    def _refit(self, kept: Array) -> bool:
        """Fit to these weights of the near rows, and say if they changed more than a little."""
        before, self.weights = self.weights, np.zeros(len(self._near))
        self.weights[self._near] = kept
        if change := np.abs(self.weights - before).mean():
            self.fit = self._objective.fit(self.weights, self.fit)
            self.history.append(Round(np.nan, removed_share(self.weights)))
        return bool(change > _SETTLED * self._eps)

    def _gradients(self, x: Array) -> Rows:
        return self._objective.gradients(Parameters(x))[self._near]


def _is_shift(first: Array, second: Array) -> bool:
    """Whether all the gradients have changed alike, as they do when a mean is sought."""
    change = second - first
    allowed = 1e-4 * np.abs(change[0]) + 1e-13 * np.abs(first).max(axis=0)
    return bool(change.any() and (np.ptp(change, axis=0) <= allowed).all())
