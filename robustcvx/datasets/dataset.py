"""A law and an attack, put together into a data set."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Mask, Seed
from robustcvx.core.checks import as_eps, as_generator, is_sparse, option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.core.plugin import Plugin
from robustcvx.datasets.answers import as_corruption, as_inliers
from robustcvx.datasets.attacks import ATTACKS, Corruption, Target
from robustcvx.datasets.attacks.searched import SEARCH, search
from robustcvx.datasets.contamination import DEFAULT_MODEL, MODELS
from robustcvx.datasets.laws import LAWS, Inliers
from robustcvx.datasets.located import located
from robustcvx.datasets.options import checked_options, name_and_options

REHEARSAL_ROWS = 50
NAMED_ATTACKS: Mapping[str, Callable[..., Corruption]] = ChainMap(ATTACKS, {SEARCH: search})
Choice: TypeAlias = str | Callable[..., Any]  # a built-in's name, or the user's function


@dataclass(frozen=True, eq=False)
class Dataset:
    """Corrupted rows, with the truth that an estimate is judged against.

    Attributes:
        X: Shape (n, d), inliers and outliers shuffled together.
        mean: The inliers' true mean.
        is_inlier: One flag a row of X.
        eps: The bound on the corrupted share to give a method. Where the number of outliers
            is random, it lies above the expected share, so that it holds 999 times in 1000.
        law: The rest of the truth about the inliers, such as their covariance. It has no rows,
            and any labels are those of `X[is_inlier]`.
        y: One response or label a row of X, if the law has them.
    """

    X: Array
    mean: Array
    is_inlier: Mask
    eps: float
    law: Inliers = field(repr=False)
    y: Array | None = None

    @property
    def inputs(self) -> tuple[Array, ...]:
        """All of it that a method may see: X, and y if there is one."""
        return (self.X,) if self.y is None else (self.X, self.y)


@dataclass(frozen=True)
class Recipe:
    """Checked settings from which data sets are drawn. `own` has the user's law or attack."""

    inliers: str
    inlier_options: dict[str, Any]
    eps: float
    attack: str
    attack_options: dict[str, Any]
    contamination: str
    own: dict[str, Plugin] = field(default_factory=dict)

    @classmethod
    def checked(
        cls,
        inliers: Choice,
        eps: float,
        attack: Choice | Mapping[str, Any],
        options: Mapping[str, Any],
        contamination: str = DEFAULT_MODEL,
    ) -> Self:
        """A recipe from settings as a config gives them. `options` are the law's."""
        law = find_law(inliers)
        require_known("contamination", [contamination], MODELS)
        own = {"law": law} if isinstance(law, Plugin) else {}
        name = str(own.get("law", inliers))
        law_options = checked_options(name, law, options)
        eps = as_eps(eps, below=MODELS[contamination].eps_limit)
        return cls(name, law_options, eps, "none", {}, contamination, own).under(attack)

    def under(self, attack: Choice | Mapping[str, Any]) -> Self:
        """The same inliers and contamination under another attack."""
        chosen, options = name_and_options("attack", attack)
        corrupt = find_attack(chosen)
        own = {kind: plugin for kind, plugin in self.own.items() if kind == "law"}
        if isinstance(corrupt, Plugin):
            own["attack"] = corrupt
        name = str(own.get("attack", chosen))
        options = checked_options(name, corrupt, options)
        return replace(self, attack=name, attack_options=options, own=own)

    @property
    def settings(self) -> dict[str, Any]:
        """The recipe as plain data, in which the user's functions have only their names."""
        return {key: value for key, value in vars(self).items() if key != "own"}

    def draw(self, rng: Seed) -> Dataset:
        """One data set. The same seed gives the same rows."""
        generator = as_generator(rng)
        clean = self._inliers(generator)
        model, n = MODELS[self.contamination], clean.rows.shape[0]
        budget = model.budget(n, self.eps, generator)
        target = Target(clean, self.eps, budget, generator)
        corruption = self._corruption(target)
        with located(f"The attack {self.attack} under {self.contamination} contamination"):
            model.require_allowed(corruption)
        count = corruption.added.shape[0]
        removed = np.arange(count) if corruption.removed is None else corruption.removed
        if len(removed) == 0:
            budget = max(budget, target.room)
        if max(count, len(removed)) > budget:
            raise InputError(f"The attack {self.attack} changed more than its {budget} rows.")
        kept = np.delete(np.arange(n), removed)
        order = generator.permutation(len(kept) + count)
        is_inlier = order < len(kept)
        law, y = replace(clean, rows=clean.rows[:0].copy(), y=None), None
        if clean.labels is not None:
            law = replace(law, labels=clean.labels[kept][order[is_inlier]])
        if clean.y is not None:
            added = clean.y[:count] if corruption.y is None else corruption.y
            y = np.concatenate([clean.y[kept], added])[order]
        X = _stacked(clean.rows[kept], corruption.added)[order]
        return Dataset(X, clean.mean, is_inlier, model.share_bound(n, self.eps), law, y)

    def rehearse(self) -> Dataset:
        """Draw a few rows, which raises if the law and the attack don't fit together."""
        if self.attack == SEARCH:
            return self.under("none").rehearse()
        few = {"n": REHEARSAL_ROWS} if "n" in self.inlier_options else {}
        try:
            return replace(self, inlier_options=self.inlier_options | few).draw(0)
        except Exception:
            if not (self.own and few):
                raise
        return self.draw(0)  # the user's function may need its full number of rows

    def _inliers(self, rng: np.random.Generator) -> Inliers:
        if "law" not in self.own:
            return LAWS[self.inliers](rng, **self.inlier_options)
        with located(f"The law {self.inliers}"):
            return as_inliers(self.own["law"](rng, **self.inlier_options), rng)

    def _corruption(self, target: Target) -> Corruption:
        if "attack" not in self.own:
            with located(f"The attack {self.attack}"):
                return NAMED_ATTACKS[self.attack](target, **self.attack_options)
        clean = target.inliers  # an attack that edits these in place must not move the truth
        copied = replace(clean, rows=clean.rows.copy(), mean=clean.mean.copy(), y=copy(clean.y))
        with located(f"The attack {self.attack}"):
            answer = self.own["attack"](replace(target, inliers=copied), **self.attack_options)
            return as_corruption(answer, target)


def _stacked(clean: Any, added: Any) -> Any:
    if not is_sparse(clean):
        return np.concatenate([clean, added])
    from scipy.sparse import csr_array, vstack

    return vstack([csr_array(clean), csr_array(added)], format="csr")


def find_law(choice: Choice) -> Callable[..., Any]:
    """The built-in law of this name, or the user's function."""
    if callable(choice):
        return Plugin("law", choice)
    require_known("inliers", [choice], LAWS)
    return LAWS[choice]


def find_attack(choice: Choice) -> Callable[..., Any]:
    """The built-in attack of this name, or the user's function."""
    if callable(choice):
        return Plugin("attack", choice)
    require_known("attack", [choice], NAMED_ATTACKS)
    return NAMED_ATTACKS[choice]


def contaminated(
    inliers: Choice = "gaussian",
    *,
    eps: float,
    attack: Choice | Mapping[str, Any],
    contamination: str = DEFAULT_MODEL,
    rng: Seed = 0,
    **options: Any,
) -> Dataset:
    """Draw a data set in which an attack has corrupted an `eps` share of the rows.

    Args:
        inliers: A name in `LAWS`, or a function `law(rng, ...) -> (rows, true mean)`.
        eps: The corrupted share, below 0.5 unless contamination="majority".
        attack: A name in `ATTACKS`, or a function `attack(target, ...) -> outliers`, or a
            mapping with that as "name" beside its options, such as `worst_case` finds.
        contamination: A name in `MODELS`, which says what the attack may do.
        rng: A seed or a generator.
        **options: The law's options and, unless it is a mapping, the attack's. `robustcvx list`
            shows them.

    Example:
        >>> data = contaminated(n=1000, d=20, eps=0.1, attack="cluster", distance=4)
        >>> data.X.shape, int(data.is_inlier.sum())
        ((1000, 20), 900)
    """
    if isinstance(attack, Mapping):
        return Recipe.checked(inliers, eps, attack, options, contamination).draw(rng)
    of_law, of_attack = option_names(find_law(inliers)), option_names(find_attack(attack))
    require_known("option", options, of_law + of_attack)
    attack_table = {name: options[name] for name in of_attack if name in options}
    options = {name: options[name] for name in of_law if name in options}
    recipe = Recipe.checked(inliers, eps, {"name": attack, **attack_table}, options, contamination)
    return recipe.draw(rng)
