"""A law and an attack, put together into a data set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from robustcvx.core.arrays import Array, Mask, Seed
from robustcvx.core.checks import as_eps, as_generator, option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.attacks import ATTACKS, Target
from robustcvx.datasets.contamination import DEFAULT_MODEL, MODELS
from robustcvx.datasets.laws import INLIER_LAWS
from robustcvx.datasets.located import located
from robustcvx.datasets.options import checked_options

REHEARSAL_ROWS = 50


@dataclass(frozen=True, eq=False)
class Dataset:
    """Corrupted rows, with the truth that an estimate is judged against.

    Attributes:
        X: Shape (n, d), inliers and outliers shuffled together.
        mean: The inliers' true mean.
        is_inlier: One flag a row of X.
        eps: The bound on the corrupted share to give a method. Where the number of outliers
            is random, it lies above the expected share, so that it holds 999 times in 1000.
    """

    X: Array
    mean: Array
    is_inlier: Mask
    eps: float


@dataclass(frozen=True)
class Recipe:
    """Checked settings from which data sets are drawn."""

    inliers: str
    inlier_options: dict[str, Any]
    eps: float
    attack: str
    attack_options: dict[str, Any]
    contamination: str

    @classmethod
    def checked(
        cls,
        inliers: str,
        eps: float,
        attack: str | Mapping[str, Any],
        options: Mapping[str, Any],
        contamination: str = DEFAULT_MODEL,
    ) -> Self:
        """A recipe from settings as a config gives them. `options` are the law's."""
        attack_options = dict(attack) if isinstance(attack, Mapping) else {"name": attack}
        if "name" not in attack_options:
            raise InputError(f"An attack's table needs a 'name'; it has {list(attack_options)}.")
        name = attack_options.pop("name")
        require_known("inliers", [inliers], INLIER_LAWS)
        require_known("attack", [name], ATTACKS)
        require_known("contamination", [contamination], MODELS)
        return cls(
            inliers,
            checked_options(inliers, INLIER_LAWS[inliers], options),
            as_eps(eps),
            name,
            checked_options(name, ATTACKS[name], attack_options),
            contamination,
        )

    def draw(self, rng: Seed) -> Dataset:
        """One data set. The same seed gives the same rows."""
        generator = as_generator(rng)
        clean = INLIER_LAWS[self.inliers](generator, **self.inlier_options)
        model, n = MODELS[self.contamination], len(clean.rows)
        budget = model.budget(n, self.eps, generator)
        target = Target(clean, self.eps, budget, generator)
        corruption = ATTACKS[self.attack](target, **self.attack_options)
        with located(f"The attack {self.attack} under {self.contamination} contamination"):
            model.require_allowed(corruption)
        added = corruption.added
        removed = np.arange(len(added)) if corruption.removed is None else corruption.removed
        if max(len(added), len(removed)) > budget:
            raise InputError(f"The attack {self.attack} changed more than its {budget} rows.")
        rows = np.concatenate([np.delete(clean.rows, removed, axis=0), added])
        order = generator.permutation(len(rows))
        is_inlier = order < len(rows) - len(added)
        return Dataset(rows[order], clean.mean, is_inlier, model.share_bound(n, self.eps))

    def rehearse(self) -> None:
        """Draw a few rows, which raises if the law and the attack don't fit together."""
        few = {"n": REHEARSAL_ROWS} if "n" in self.inlier_options else {}
        replace(self, inlier_options=self.inlier_options | few).draw(0)


def contaminated(
    inliers: str = "gaussian",
    *,
    eps: float,
    attack: str,
    contamination: str = DEFAULT_MODEL,
    rng: Seed = 0,
    **options: Any,
) -> Dataset:
    """Draw a data set in which an attack has corrupted an `eps` share of the rows.

    Args:
        inliers: A name in `INLIER_LAWS`.
        eps: The corrupted share, below 0.5.
        attack: A name in `ATTACKS`.
        contamination: A name in `MODELS`, which says what the attack may do.
        rng: A seed or a generator.
        **options: The law's options and the attack's, which `robustcvx list` shows.

    Example:
        >>> data = contaminated(n=1000, d=20, eps=0.1, attack="cluster", distance=4)
        >>> data.X.shape, int(data.is_inlier.sum())
        ((1000, 20), 900)
    """
    require_known("inliers", [inliers], INLIER_LAWS)
    require_known("attack", [attack], ATTACKS)
    of_attack = option_names(ATTACKS[attack])
    require_known("option", options, option_names(INLIER_LAWS[inliers]) + of_attack)
    attack_table = {name: options.pop(name) for name in of_attack if name in options}
    recipe = Recipe.checked(inliers, eps, {"name": attack, **attack_table}, options, contamination)
    return recipe.draw(rng)
