"""A recipe from a config, whose files are found beside the config wherever that is moved."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from robustcvx.core.arrays import Seed
from robustcvx.datasets import Dataset, Recipe

PLACES = ("folder",)


@dataclass(frozen=True)
class PlacedRecipe(Recipe):
    """Its options stay as they were written, and its seed doesn't depend on where files are.

    Attributes:
        law_extras: What the law gets in place of the written options, such as full paths.
        attack_extras: The same for the attack.
    """

    law_extras: dict[str, Any] = field(default_factory=dict)
    attack_extras: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, recipe: Recipe, folder: Path) -> Self:
        """The recipe, as a config in this folder means it."""
        law = {} if "law" in recipe.own else full_paths(recipe.inlier_options, folder)
        attack = {} if "attack" in recipe.own else full_paths(recipe.attack_options, folder)
        return cls(**vars(recipe), law_extras=law, attack_extras=attack)

    @cached_property
    def settings(self) -> dict[str, Any]:  # type: ignore[override]
        """What decides the data."""
        return {
            "inliers": self.inliers,
            "inlier_options": _without(self.inlier_options, self.law_extras),
            "eps": self.eps,
            "attack": self.attack,
            "attack_options": _without(self.attack_options, self.attack_extras),
            "contamination": self.contamination,
        }

    def draw(self, rng: Seed) -> Dataset:
        law, attack = (
            self.inlier_options | self.law_extras,
            self.attack_options | self.attack_extras,
        )
        return Recipe.draw(replace(self, inlier_options=law, attack_options=attack), rng)


def full_paths(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A built-in's options that are paths, taken from the config's folder."""
    return {
        key: (folder / Path(options[key]).expanduser()).resolve()
        for key in PLACES
        if key in options
    }


def _without(options: dict[str, Any], keys: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in keys}
