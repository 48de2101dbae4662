"""A config's data blocks, expanded to checked recipes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from robustcvx.core.checks import option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets import DEFAULT_MODEL, Dataset, Recipe
from robustcvx.datasets.dataset import Choice, find_attack, find_law
from robustcvx.datasets.located import located
from robustcvx.datasets.options import name_and_options
from robustcvx.harness.config import label_of, require_keys, worst_over
from robustcvx.harness.grid import digest, expand, merged, representatives
from robustcvx.harness.option_types import EPS, Option, options_of
from robustcvx.harness.recipes import PlacedRecipe
from robustcvx.harness.scope import Scope, Table
from robustcvx.harness.tasks import Task
from robustcvx.harness.trial import data_settings
from robustcvx.harness.user_code import UserFunction, blamed_on, is_reference, user_code_of

DATA_KEYS = ("inliers", "eps", "contamination", "attack", "given", "label", "worst_over", "zip")


class DataPoint(NamedTuple):
    """One data setting.

    Attributes:
        scope: Its values, for the formulas of methods.
        formulas: Those that its settings came from, by the names that tables give the settings.
    """

    block: int
    recipe: Recipe
    given: dict[str, Any]
    shape: tuple[int, int]
    scope: Scope
    formulas: dict[str, str]


def grid_of(block: dict[str, Any]) -> dict[str, Any]:
    """The keys of a block whose lists are axes."""
    return {key: value for key, value in block.items() if key not in ("label", "worst_over")}


def few_rows(recipe: Recipe) -> Dataset:
    """A small draw, which raises if the recipe can't be drawn."""
    with blamed_on(user_code_of(recipe)):
        return recipe.rehearse()


@dataclass
class DataReader:
    """Reads the blocks of one config, and looks each law and attack up once."""

    task: Task
    folder: Path
    _choices: dict[str, Choice] = field(default_factory=dict)
    _shapes: dict[str, tuple[int, int]] = field(default_factory=dict)

    def points(self, index: int, block: dict[str, Any]) -> list[DataPoint]:
        """A block's distinct settings, of which a few of each kind have been drawn as a check."""
        label_of(block)
        every = (self._point(index, settings) for settings in expand(grid_of(block)))
        distinct = {
            repr((flat := _flat(point.recipe, point.given)).items()): (point, flat)
            for point in every
        }
        points, flats = zip(*distinct.values(), strict=True)
        require_known("axis in worst_over", worst_over(block), {k for flat in flats for k in flat})
        # Neither the number of rows nor what methods are told changes a small draw.
        drawn = {repr(flat := data_settings(p.recipe) | {"n": 0}): (p.recipe, flat) for p in points}
        recipes, settings = zip(*drawn.values(), strict=True)
        for chosen in representatives(settings):
            few_rows(recipes[chosen])
        return list(points)

    @cached_property
    def _shared_options(self) -> list[str]:
        return self.task.shared_options

    def _point(self, block: int, settings: dict[str, Any]) -> DataPoint:
        inliers = settings.get("inliers", next(iter(self.task.laws)))
        if not is_reference(inliers):
            require_known("inliers", [inliers], self.task.laws)
        law = self._choice(inliers)
        law_options = _declared(find_law(law))
        require_known(f"{inliers} key", settings, [*DATA_KEYS, *law_options])
        require_keys(settings, ["eps", "attack"])
        name, attack_options = name_and_options("attack", settings["attack"])
        attack, given = self._choice(name), settings.get("given", {})
        if not isinstance(given, dict):
            raise InputError(f"given should be a table, such as {{ sigma = 1.0 }}; got {given!r}.")
        if given:
            require_known("key in given", given, self._shared_options)
        own = {key: settings[key] for key in settings if key == "eps" or key not in DATA_KEYS}
        tables = {
            "data": Table(own, law_options | EPS),
            "attack": Table(attack_options, _declared(find_attack(attack))),
            "given": Table(given, options_of(self.task.estimate) | EPS),
        }
        scope = Scope(tables, lambda options: self._shape(law, options))
        options, model = scope.values("data"), settings.get("contamination", DEFAULT_MODEL)
        eps, given = options.pop("eps"), scope.values("given")
        checked = Recipe.checked(
            law, eps, scope.values("attack") | {"name": attack}, options, model
        )
        recipe = PlacedRecipe.of(checked, self.folder)
        shape = self._shape(law, options)
        return DataPoint(block, recipe, given, shape, scope, _formulas(scope, recipe, given))

    def _choice(self, name: Any) -> Choice:
        if is_reference(name) and name not in self._choices:
            self._choices[name] = UserFunction.find(name, self.folder)
        return self._choices[name] if is_reference(name) else str(name)

    def _shape(self, law: Choice, options: dict[str, Any]) -> tuple[int, int]:
        """As the options say, or else as a draw shows."""
        n, d = options.get("n"), options.get("d")
        if type(n) is int and type(d) is int:
            return n, d
        options = {key: value for key, value in options.items() if key != "eps"}
        key = digest(str(law), options | ({"n": 0} if type(n) is int else {}))
        if key not in self._shapes:
            clean = PlacedRecipe.of(Recipe.checked(law, 0, "none", options), self.folder)
            rows, columns = few_rows(clean).X.shape
            self._shapes[key] = rows, columns
        return n if type(n) is int else self._shapes[key][0], self._shapes[key][1]


def read_data(task: Task, blocks: list[dict[str, Any]], folder: Path) -> list[DataPoint]:
    """The settings of all the blocks, in order."""
    reader, points = DataReader(task, folder), []
    for index, block in enumerate(blocks):
        with located(block_place(index, blocks)):
            points += reader.points(index, block)
    return points


def block_place(index: int, blocks: list[dict[str, Any]]) -> str:
    """What messages call a block."""
    return f"data.{index}" if len(blocks) > 1 else "data"


@cache
def _declared(function: Callable[..., Any]) -> dict[str, Option]:
    return {name: options_of(function)[name] for name in option_names(function)}


def _flat(recipe: Recipe, given: dict[str, Any]) -> dict[str, Any]:
    return merged(data_settings(recipe), "given", given)


def _formulas(scope: Scope, recipe: Recipe, given: dict[str, Any]) -> dict[str, str]:
    flat = _flat(recipe, given) if scope.formulas else {}
    return {
        f"{owner}.{key}" if f"{owner}.{key}" in flat else key: formula
        for (owner, key), formula in scope.formulas.items()
    }
