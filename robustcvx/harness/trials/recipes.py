"""A recipe from a config, whose files are found beside the config wherever that is moved."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from robustcvx.core.arrays import Seed
from robustcvx.core.errors import InputError
from robustcvx.datasets import Dataset, Recipe
from robustcvx.datasets.attacks.searched import SEARCH
from robustcvx.datasets.laws.own_file import READING_OPTIONS, Contents, read_contents
from robustcvx.harness.config.schema import require_keys
from robustcvx.harness.tasks.truths import FILE_KEYS, LABELLED_TASKS

FILE = "file"
PATHS = ("folder", "path")


@dataclass(frozen=True)
class ConfigRecipe(Recipe):
    """Its options stay as they were written, and its seed doesn't depend on where files are.

    Attributes:
        law_extras: What the law gets in place of written options, such as full paths.
        attack_extras: The same for the attack.
        content: A hash of the numbers in the user's data file, as the run found them.
    """

    law_extras: dict[str, Any] = field(default_factory=dict)
    attack_extras: dict[str, Any] = field(default_factory=dict)
    content: str | None = None

    @classmethod
    def of(cls, recipe: Recipe, task: str, folder: Path) -> Self:
        """The recipe as a config for this task, in this folder, means it."""
        law = {} if "law" in recipe.own else _full_paths(recipe.inlier_options, folder)
        attack = {} if "attack" in recipe.own else _full_paths(recipe.attack_options, folder)
        found = cls(**vars(recipe), law_extras=law, attack_extras=attack)
        if recipe.inliers != FILE:
            return found
        require_keys(recipe.inlier_options, [FILE_KEYS.get(task, "path")])
        if FILE_KEYS.get(task) != "response" and "response" in recipe.inlier_options:
            raise InputError(f"The task {task} has no response. To leave a column out, use drop.")
        labelled = {"binary": True} if task in LABELLED_TASKS else {}
        return replace(found, law_extras=law | labelled, content=found._file().digest)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What decides the data. A file counts by its numbers, not by its name or its format."""
        unseen = (*self.law_extras, *(READING_OPTIONS if self.content else ()))
        return {
            "inliers": self.content or self.inliers,
            "inlier_options": _without(self.inlier_options, unseen),
            "eps": self.eps,
            "attack": self.attack,
            "attack_options": _without(self.attack_options, self.attack_extras),
            "contamination": self.contamination,
        }

    @property
    def notes(self) -> list[str]:
        """What was left out of the user's data file."""
        notes = self._file().notes if self.content else ()
        return [f"{self.inlier_options['path']}: {note}" for note in notes]

    def draw(self, rng: Seed) -> Dataset:
        if self.content and self._file().digest != self.content:
            raise InputError(f"{self.inlier_options['path']} has changed since the run began.")
        law = self.inlier_options | self.law_extras
        attack = self.attack_options | self.attack_extras
        return Recipe.draw(replace(self, inlier_options=law, attack_options=attack), rng)

    def rehearse(self) -> Dataset:
        """A file is drawn in full, which shows whether it has enough rows."""
        return self.draw(0) if self.content and self.attack != SEARCH else super().rehearse()

    def _file(self) -> Contents:
        options = self.inlier_options | self.law_extras
        try:
            return read_contents(**{key: options[key] for key in READING_OPTIONS if key in options})
        except InputError as error:
            if " --" not in str(error):
                raise
            raise InputError(
                f'{error} In a config these are keys of the data block: drop = ["id"], '
                f'header = false, decimal = ",".'
            ) from None


def _full_paths(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    paths = {key: str(options[key]) for key in PATHS if key in options}
    for key, path in paths.items():
        if any(character < " " for character in path):  # as "data\new.csv" has
            raise InputError(f"{key} has a control character: {path!r}. Write paths with /.")
    return {key: (folder / Path(path).expanduser()).resolve() for key, path in paths.items()}


def _without(options: dict[str, Any], keys: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key not in keys}
