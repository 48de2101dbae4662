"""Remove the excess along one suspect direction after another, the most harmful first."""

from dataclasses import dataclass

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.drivers.density.excess import shares_to_keep
from robustcvx.drivers.density.normality import FIXED_DIRECTION, misfit
from robustcvx.estimators.mean.auto.views import View

_MAX_DIRECTIONS = 10  # a round
_SAME_DIRECTION = 0.9  # as a cosine
_PURE = 0.9
_REFINEMENTS = 2


@dataclass(frozen=True, eq=False)
class _Step:
    """What removing the excess along one direction would do to the pilot rows."""

    direction: Array
    threshold: float
    misfit: float
    keep: Array
    priority: float


class Peeling:
    """One round of removal in one view.

    Attributes:
        weights: The weights so far.
        leftover: The largest misfit, per row, that the round found and could not remove.
        is_spent: Whether the budget stopped a step.
    """

    def __init__(self, view: View, eps: float, budget: float) -> None:
        self._view, self._eps = view, eps
        self.weights = view.sample.weights
        self._least_total = (1 - budget) * len(self.weights)
        self.leftover, self.is_spent = 0.0, False

    def run(self, *, is_gaussian: bool) -> None:
        """Lengths go first if they isolate outliers cleanly, since directions then sharpen.

        Unless the inliers are taken to be Gaussian, only the plainest signs count.
        """
        view = self._view
        unclear = []
        for measure in view.radii:
            if not self._peel_radially(radii := measure(), _PURE):
                unclear.append(radii)
            if np.mean(view.sample.weights - self.weights) > self._eps / 2:
                return  # the view is out of date
        if view.basis.size:
            find = view.pursued_directions if is_gaussian else view.inflated_axes
            self._peel_directions(*find(self._pilot_weights))
        for radii in unclear if is_gaussian else []:
            self._peel_radially(radii, 0.0)

    def _peel_radially(self, radii: Array, least_purity: float) -> bool:
        """False if the lengths show an excess that is too mixed with inliers to remove now."""
        values = np.cbrt(np.where(self.weights > 0, radii, 0))
        # The cube root is only nearly Gaussian, hence an allowance that grows with the rows.
        if misfit(values[None], self.weights)[0] <= FIXED_DIRECTION + 0.002 * self.weights.sum():
            return True
        keep = shares_to_keep(values, self.weights, self._eps, None)
        if _purity(self.weights, keep) < least_purity:
            return False
        self._apply(keep)
        return True

    def _peel_directions(self, directions: Array, thresholds: Array) -> None:
        view = self._view
        misfits = misfit(directions @ view.Z.T, self._pilot_weights, view.scales_along(directions))
        distinct: list[int] = []
        for i in np.argsort(thresholds - misfits)[: np.sum(misfits > thresholds)]:
            if (np.abs(directions[distinct] @ directions[i]) < _SAME_DIRECTION).all():
                distinct.append(int(i))
        queue = [self._plan(directions[i], thresholds[i]) for i in distinct[:_MAX_DIRECTIONS]]
        planned_under = self.weights
        for step in sorted(filter(None, queue), key=lambda step: -step.priority):
            is_stale = self.weights is not planned_under
            threshold = max(step.threshold, FIXED_DIRECTION)
            current = self._plan(step.direction, threshold) if is_stale else step
            if current and not self._apply(self._on_all_rows(self._refined(current))):
                self._note_leftover(current.misfit - threshold)
                self.is_spent = True
                return

    def _plan(self, direction: Array, threshold: float) -> _Step | None:
        """None if the direction looks Gaussian, or has no excess to remove."""
        view, weights = self._view, self._pilot_weights
        values, scales = view.Z @ direction, view.scales_along(direction[None])
        found = float(misfit(values[None], weights, scales)[0])
        if found <= threshold:
            return None
        keep = shares_to_keep(values, weights, self._eps, None if scales is None else scales[0])
        lost = weights * (1 - keep)
        if lost.sum() < 0.002 * weights.sum():
            self._note_leftover(found - threshold)
        if not lost.any():
            return None
        shift = lost.sum() * self._offset(lost) * np.sqrt(view.variances[: len(direction)])
        priority = float(np.linalg.norm(shift)) * _purity(weights, keep)
        return _Step(direction, threshold, found, keep, priority)

    def _refined(self, step: _Step) -> _Step:
        """Turn toward the rows that the step removes: Fisher's direction, as the view is white."""
        for _ in range(_REFINEMENTS if len(step.direction) > 1 else 0):
            values = self._view.Z @ step.direction
            lost = self._pilot_weights * (1 - step.keep)
            lost *= values * (lost @ values) > 0  # the side that matters more
            offset = self._offset(lost)
            direction = (offset / (np.linalg.norm(offset) + 1e-30)).astype(np.float32)
            if not 0.5 < abs(direction @ step.direction) < 0.9995:
                break
            step = self._plan(direction, step.misfit) or step
            if step.direction is not direction:
                break
        return step

    def _on_all_rows(self, step: _Step) -> Array:
        view = self._view
        if len(view.pilot) == len(self.weights):
            return step.keep
        values = view.sample.project(view.basis @ step.direction)
        scales = view.scales_along(step.direction[None])
        return shares_to_keep(
            values, self.weights, self._eps, None if scales is None else scales[0]
        )

    def _apply(self, keep: Array) -> bool:
        """False if the budget doesn't allow it."""
        weights = self.weights * keep
        if not weights.sum() >= self._least_total * weights.max() > 0:
            return False
        if (weights < self.weights).any():
            self.weights = weights
        return True

    def _offset(self, part: Array) -> Array:
        """The mean of a part of the pilot's weight, less the mean of it all."""
        weights = self._pilot_weights
        contrast = part / max(part.sum(), 1e-30) - weights / weights.sum()
        return np.asarray(contrast.astype(np.float32) @ self._view.Z)

    def _note_leftover(self, excess_misfit: float) -> None:
        self.leftover = max(self.leftover, excess_misfit / float(self._pilot_weights.sum()))

    @property
    def _pilot_weights(self) -> Array:
        return self.weights[self._view.pilot]


def _purity(weights: Array, keep: Array) -> float:
    """The chance that a unit of the removed weight is an outlier."""
    lost = weights * (1 - keep)
    return float(lost @ (1 - keep) / lost.sum()) if lost.any() else 1.0
