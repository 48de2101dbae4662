"""The samples that are kept, the fit to them, and the case against the others."""

import math
from functools import cached_property

import numpy as np

from robustcvx.core.arrays import Indices, Mask
from robustcvx.core.estimate import Round
from robustcvx.estimators.minimize.auto.excess import excess
from robustcvx.estimators.minimize.auto.probes import Probes
from robustcvx.estimators.minimize.auto.view import View
from robustcvx.estimators.minimize.objective import Fit, MinimizeProblem

_LARGEST_GROUP = 1.2  # times eps
_MOST_CONVICTED = 1.5  # times eps
_MOST_SUSPECTED, _FEWEST_SUSPECTS = 3.0, 0.1  # times eps, but at least this share
_NARROWED = 2  # groups
_BACK = 0.2  # of the way from the fit to the start


class Trial:
    """Each step changes who is kept, fits again, and says whether the change was more than slight.

    Attributes:
        most: The size of the largest group that may be removed.
    """

    def __init__(self, problem: MinimizeProblem) -> None:
        self._objective, self._eps, self._rng = problem.objective, problem.eps, problem.rng
        self.near = self.kept = ~self._objective.far(self._eps)
        outliers = math.floor(self._eps * self._objective.n + 1e-9)
        self.most = min(math.ceil(_LARGEST_GROUP * outliers), int(self.near.sum()) // 2)
        self.fit = self._objective.fit(self.kept.astype(float))
        self._suspected = max(_MOST_SUSPECTED * self._eps, _FEWEST_SUSPECTS)
        self.history: list[Round] = []

    @cached_property
    def probes(self) -> Probes:
        """Finite differences at the current fit."""
        return Probes(self._objective, self.fit.x, self.kept, self._rng)

    def set_suspects_aside(self) -> bool:
        """Leave out the heaviest tails: of the gradients, here and at the start, and of curvature."""
        view = self._view(self.kept)
        if not view.is_full:  # a wide model fits any group, so look from a little way back
            back = Fit(self.fit.x + _BACK * (self._objective.start - self.fit.x))
            view = View(self._objective.gradients(back), self.kept, self.kept, self.most)
        groups = view.aligned_groups(self.kept, self._rng, needs_gap=False, or_heaviest=True)
        if view.is_full:  # a fit can hide a leverage point's gradient, but not its curvature
            at_start = self._start.aligned_groups(self.kept, self._rng, needs_gap=False)
            leverages = self.probes.leverages()[None]
            levers = excess(leverages, self.kept, self.most, needs_gap=False, slack=0.5)
            at_start = [group for group in at_start if 2 * self.kept[group].sum() > len(group)]
            groups = groups[:1] + at_start[:1] + levers + groups[1:2]
        groups += view.long_rows(needs_gap=False)
        return self._keep(self._without(groups, self.kept, self._suspected))

    def narrow_suspects(self) -> bool:
        """Choose the suspects anew, at the fit without the last ones, where outliers are louder."""
        view = self._view(self.near)
        if not view.is_full:
            return False
        groups = view.aligned_groups(~self.kept, self._rng, needs_gap=False)
        groups = groups[:_NARROWED] + view.long_rows(needs_gap=False)
        return self._keep(self._without(groups, self.near, self._suspected))

    def readmit(self) -> bool:
        """Keep all but the groups that the current fit disputes, and whose gradients stand apart."""
        view = self._view(self.near)
        groups = view.aligned_groups(~self.kept, self._rng, needs_gap=True)
        groups += view.long_rows(needs_gap=True)
        disputed = self._objective.disputed(self.fit)
        groups = [group for group in groups if disputed[group].mean() > 0.5]
        return self._keep(self._without(groups, self.near, _MOST_CONVICTED * self._eps))

    @cached_property
    def _start(self) -> View:
        return View(
            self._objective.gradients(Fit(self._objective.start)), self.near, self.near, self.most
        )

    def _view(self, considered: Mask) -> View:
        return View(self._objective.gradients(self.fit), self.kept, considered, self.most)

    def _without(self, groups: list[Indices], among: Mask, share: float) -> Mask:
        """Take out each group in turn, if that leaves no more than this share missing."""
        kept = among.copy()
        for group in groups:
            missing = np.sum(~kept) + np.sum(kept[group])
            is_affordable = missing <= min(share, 0.5) * len(kept) + 0.5
            if is_affordable and kept[group].any() and not self._start.has_twins(group):
                kept[group] = False
        return kept

    def _keep(self, kept: Mask) -> bool:
        changes = int(np.sum(kept != self.kept))
        if changes:
            self.kept, self.fit = kept, self._objective.fit(kept.astype(float), self.fit)
            vars(self).pop("probes", None)
            self.history.append(Round(float(changes), 1 - float(kept.mean())))
        return changes > 0.05 * self.most
