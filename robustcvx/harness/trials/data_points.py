"""A config's data blocks, expanded to checked recipes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from robustcvx.core.checks import option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.core.plugin import Plugin
from robustcvx.datasets import DEFAULT_MODEL, Dataset, Recipe
from robustcvx.datasets.attacks.searched import SEARCH
from robustcvx.datasets.dataset import Choice, find_attack, find_law
from robustcvx.datasets.located import located
from robustcvx.datasets.options import name_and_options
from robustcvx.harness.attack_search.search import own_attacks
from robustcvx.harness.config.grid import digest, expand, listed, merged, representatives
from robustcvx.harness.config.option_types import EPS, Option, options_of
from robustcvx.harness.config.schema import label_of, require_keys, worst_over
from robustcvx.harness.config.scope import Scope, WrittenSettings
from robustcvx.harness.tasks import TASKS, Task
from robustcvx.harness.tasks.truths import TASKS_WITHOUT_FILES, require_truth
from robustcvx.harness.trials.memory import require_fits
from robustcvx.harness.trials.recipes import FILE, ConfigRecipe
from robustcvx.harness.trials.trial import data_settings
from robustcvx.harness.user_code.functions import (
    UserFunction,
    blamed_on,
    is_reference,
    user_code_of,
)

DATA_KEYS = ("inliers", "eps", "contamination", "attack", "given", "label", "worst_over", "zip")


class DataPoint(NamedTuple):
    """One data setting.

    Attributes:
        scope: Its values, for the formulas of methods.
        formulas: Those that its settings came from, by the names that tables give the settings.
    """

    block: int
    recipe: ConfigRecipe
    given: dict[str, Any]
    shape: tuple[int, int]
    scope: Scope
    formulas: dict[str, str]


def grid_of(block: dict[str, Any]) -> dict[str, Any]:
    """The keys of a block whose lists are axes."""
    grid = {key: value for key, value in block.items() if key not in ("label", "worst_over")}
    for key in ("drop", "keep") if block.get("inliers") == FILE else ():
        if isinstance(grid.get(key), list) and not any(type(item) is list for item in grid[key]):
            grid[key] = [grid[key]]  # these columns together, not one at a time
    if "attack" in grid:
        grid["attack"] = [_with_families_together(one) for one in listed(grid["attack"])]
    return grid


def _with_families_together(attack: Any) -> Any:
    if isinstance(attack, dict) and attack.get("name") == SEARCH and "families" in attack:
        return attack | {"families": [listed(attack["families"])]}
    return attack


def few_rows(recipe: Recipe) -> Dataset:
    """A small draw, which raises if the recipe can't be drawn."""
    with blamed_on(user_code_of(recipe)):
        data = recipe.rehearse()
        for attack in own_attacks(recipe) if recipe.attack == SEARCH else ():
            recipe.under(attack).rehearse()
        return data


@dataclass
class DataReader:
    """Reads the blocks of one config, and looks each law and attack up once.

    Attributes:
        memory: The most bytes that drawing a data set may take.
    """

    task_name: str
    folder: Path
    memory: int
    _functions: dict[str, UserFunction] = field(default_factory=dict)
    _shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def read(self, blocks: list[dict[str, Any]]) -> list[DataPoint]:
        """The settings of all the blocks, in order."""
        points = []
        for index, block in enumerate(blocks):
            with located(block_place(index, blocks)):
                points += self._points(index, block)
        return points

    def _points(self, index: int, block: dict[str, Any]) -> list[DataPoint]:
        """A block's distinct settings, of which a few of each kind have been drawn as a check."""
        label_of(block)
        points, drawn, axes = {}, {}, set[str]()
        for settings in expand(grid_of(block)):
            point = self._point(index, settings)
            flat = data_settings(point.recipe)
            points[repr((flat, point.given))] = point
            axes.update(merged(flat, "given", point.given))
            if not point.recipe.content:
                flat["n"] = 0  # a small draw doesn't depend on it
            drawn[repr(flat)] = point.recipe, flat
        require_known("axis in worst_over", worst_over(block), axes)
        recipes, flats = zip(*drawn.values(), strict=True)
        for chosen in representatives(flats):
            require_truth(self.task_name, recipes[chosen], few_rows(recipes[chosen]))
        return list(points.values())

    @property
    def task(self) -> Task:
        return TASKS[self.task_name]

    def _point(self, block: int, settings: dict[str, Any]) -> DataPoint:
        inliers = settings.get("inliers", next(iter(self.task.laws)))
        self._require_law(inliers)
        law = self._choice(inliers)
        law_options = _declared(find_law(law))
        require_known(f"{inliers} key", settings, [*DATA_KEYS, *law_options])
        require_keys(settings, ["eps", "attack"])
        name, attack_options = name_and_options("attack", settings["attack"])
        attack, given = self._choice(name), settings.get("given", {})
        if not isinstance(given, dict):
            raise InputError(f"given should be a table, such as {{ sigma = 1.0 }}; got {given!r}.")
        require_known("key in given", given, self.task.shared_options)
        own = {key: settings[key] for key in settings if key == "eps" or key not in DATA_KEYS}
        tables = {
            "data": WrittenSettings(own, law_options | EPS),
            "attack": WrittenSettings(attack_options, _declared(find_attack(attack))),
            "given": WrittenSettings(given, options_of(self.task.estimate) | EPS),
        }
        scope = Scope(tables, lambda options: self._shape(law, options))
        options, model = scope.values("data"), settings.get("contamination", DEFAULT_MODEL)
        eps, given = options.pop("eps"), scope.values("given")
        checked = Recipe.checked(
            law, eps, scope.values("attack") | {"name": attack}, options, model
        )
        recipe = ConfigRecipe.of(self._with_families(checked), self.task_name, self.folder)
        formulas = scope.formulas_in(merged(data_settings(recipe), "given", given))
        return DataPoint(block, recipe, given, self._shape(law, options), scope, formulas)

    def _with_families(self, recipe: Recipe) -> Recipe:
        """A search's recipe also holds the families that come from the user's files."""
        written = recipe.attack_options.get("families", []) if recipe.attack == SEARCH else []
        names = [name_and_options("family", family)[0] for family in written]
        found = {name: self._choice(name) for name in names if is_reference(name)}
        own = {name: Plugin("attack", one) for name, one in found.items() if callable(one)}
        return replace(recipe, own=recipe.own | own)

    def _require_law(self, name: object) -> None:
        if is_reference(name):
            return
        files = [] if self.task_name in TASKS_WITHOUT_FILES else [FILE]
        if files and Path(str(name)).suffix[1:2].isalpha():
            raise InputError(f'For a data file, write inliers = "file" and path = "{name}".')
        require_known("inliers", [str(name)], [*self.task.laws, *files])

    def _choice(self, name: Any) -> Choice:
        if not is_reference(name):
            return str(name)
        if name not in self._functions:
            self._functions[name] = UserFunction.find(name, self.folder)
        return self._functions[name]

    def _shape(self, law: Choice, options: dict[str, Any]) -> tuple[int, int]:
        """As the options say, or else as a draw shows."""
        n, d = options.get("n"), options.get("d")
        if type(n) is int and type(d) is int:
            require_fits(n, d, self.memory)
            return n, d
        options = {key: value for key, value in options.items() if key != "eps"}
        key = digest(str(law), options | ({"n": 0} if type(n) is int and law != FILE else {}))
        if key not in self._shapes:
            clean = ConfigRecipe.of(
                Recipe.checked(law, 0, "none", options), self.task_name, self.folder
            )
            self._shapes[key] = few_rows(clean).X.shape
        rows, columns = self._shapes[key]
        if type(n) is not int:
            return rows, columns
        require_fits(n, columns, self.memory)
        return n, columns


def block_place(index: int, blocks: list[dict[str, Any]]) -> str:
    """What messages call a block."""
    return f"data.{index}" if len(blocks) > 1 else "data"


@cache
def _declared(function: Callable[..., Any]) -> dict[str, Option]:
    return {name: options_of(function)[name] for name in option_names(function)}
