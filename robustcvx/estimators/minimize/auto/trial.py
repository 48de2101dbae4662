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
from robustcvx.estimators.minimize.rows import squared_lengths

_LARGEST_GROUP = 1.2  # times eps
_MOST_CONVICTED = 1.5  # times eps
_MOST_SUSPECTED, _FEWEST_SUSPECTS = 4.0, 0.1  # times eps, but at least this share
_LEVER = 4.0  # times the typical curvature
_NARROWED = 3  # groups
_BACK = 0.2  # of the way from the fit to the start
_EXACT = 1e-16  # of a squared gradient as far beyond the fit as the start is before it


class Trial:
    """Each step changes who is kept, fits again, and says whether the change was more than slight.

    Attributes:
        near: The samples that haven't been dropped for good.
    """

    def __init__(self, problem: MinimizeProblem) -> None:
        self._objective, self._eps, self._rng = problem.objective, problem.eps, problem.rng
        self.near = self.kept = ~self._objective.far(self._eps)
        outliers = math.floor(self._eps * self._objective.n + 1e-9)
        self._largest = min(math.ceil(_LARGEST_GROUP * outliers), int(self.near.sum()) // 2)
        self.fit = self._objective.fit(self.kept.astype(float))
        self.history: list[Round] = []
        self._suspected = max(_MOST_SUSPECTED * self._eps, _FEWEST_SUSPECTS)

    @property
    def most(self) -> int:
        """The size of the largest group that may yet be removed."""
        return max(self._largest - int(np.sum(~self.near)), math.ceil(self._largest / 4))

    @cached_property
    def probes(self) -> Probes:
        """Finite differences at the current fit."""
        return Probes(self._objective, self.fit.x, self.kept, self._rng)

    @cached_property
    def start(self) -> View:
        """The gradients at the start, which no outlier has had a say in."""
        return View(
            self._objective.gradients(Fit(self._objective.start)), self.near, self.near, self.most
        )

    def set_levers_aside(self) -> bool:
        """Leave out the samples of very high curvature, whose gradients a fit can hide."""
        leverages = self.probes.leverages()[None]
        levers = excess(leverages, self.kept, self.most, needs_gap=False, slack=0.5, reach=_LEVER)
        return self._keep(self._without(levers, self.kept, self._suspected)) > 0

    def drop_long_rows(self, among: Mask) -> bool:
        """Drop for good the gradients that are far longer than the rest, and keep those `among`."""
        groups = self._view(self.fit, among).long_rows()
        kept = self._without(groups, among, _MOST_CONVICTED * self._eps)
        is_dropping, self.near = (kept != among).any(), self.near & (kept == among)
        return self._keep(kept) > 0 and bool(is_dropping)

    def set_suspects_aside(self) -> None:
        """Leave out the heaviest tails of the gradients."""
        start, x = self._objective.start, self.fit.x
        if self.start.is_full:
            groups = self._suspects(self._view(self.fit, self.kept), or_heaviest=True)
            with np.errstate(all="ignore"):
                backward = np.where(self.kept, self._objective.gradients(self.fit) @ x, -np.inf)
            at_start = [g for g in self._suspects(self.start) if self.kept[g].mean() > 0.5]
            tails = [
                np.argsort(-scores)[: self.most] for scores in (self.probes.leverages(), backward)
            ]
            groups = [*groups[:1], *tails, *at_start[:1], *groups[1:2]]
        else:  # a wide model fits any group, so look from a little way back
            groups = self._suspects(self._view(Fit(x + _BACK * (start - x)), self.kept))
        self._keep(self._without(groups, self.kept, self._suspected))

    def narrow_suspects(self) -> bool:
        """Choose the suspects anew, at the fit without the last ones, where outliers are louder."""
        if not self.start.is_full:
            return False
        view = self._view(self.fit, self.near)
        groups = view.aligned_groups(~self.kept, self._rng, needs_gap=False)[:_NARROWED]
        groups.insert(1, view.longest())
        return self._keep(self._without(groups, self.near, self._suspected)) > 0.05 * self.most

    def readmit(self) -> bool:
        """Keep all but the groups that the current fit disputes and whose gradients stand apart."""
        view, disputed = self._view(self.fit, self.near), self._objective.disputed(self.fit)
        groups = view.aligned_groups(~self.kept, self._rng, needs_gap=True)
        groups = [group for group in groups if disputed[group].mean() > 0.5]
        # Removing all the misclassified rows opens a gap by itself, so ask for a second sign.
        groups = [g for g in groups if not view.is_starved_by(g) or self.start.is_off_centre(g)]
        kept = self._without(groups, self.near, _MOST_CONVICTED * self._eps)
        return self._keep(kept) > 0.02 * self.most

    def keep_exact_fits(self) -> bool:
        """If there is no noise, keep just the samples whose gradients vanish, and say so.

        Theirs must vanish only here: a classifier's also do all round a separating point.
        """
        x, start = self.fit.x, self._objective.start
        with np.errstate(all="ignore"):
            here = squared_lengths(self._objective.gradients(self.fit))
            beyond = squared_lengths(self._objective.gradients(Fit(2 * x - start)))
            is_exact = self.near & (here <= _EXACT * beyond)
        is_clear = np.mean(is_exact & (beyond > 0)) > 0.5
        if not (is_clear and np.mean(~is_exact) <= _MOST_CONVICTED * self._eps):
            return False
        self._keep(is_exact)
        return True

    def _suspects(self, view: View, *, or_heaviest: bool = False) -> list[Indices]:
        return view.aligned_groups(self.kept, self._rng, needs_gap=False, or_heaviest=or_heaviest)

    def _view(self, fit: Fit, considered: Mask) -> View:
        return View(self._objective.gradients(fit), self.kept, considered, self.most)

    def _without(self, groups: list[Indices], among: Mask, share: float) -> Mask:
        """Take out each group in turn, if that leaves no more than this share missing."""
        kept = among.copy()
        for group in groups:
            missing = np.sum(~kept) + np.sum(kept[group])
            is_affordable = missing <= min(share, 0.5) * len(kept) + 0.5
            if is_affordable and kept[group].any():
                kept[self.start.without_twins(group, self.near)] = False
        return kept

    def _keep(self, kept: Mask) -> int:
        changes = int(np.sum(kept != self.kept))
        if changes:
            self.kept, self.fit = kept, self._objective.fit(kept.astype(float), self.fit)
            vars(self).pop("probes", None)
            self.history.append(Round(np.nan, 1 - float(kept.mean())))
        return changes
