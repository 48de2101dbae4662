"""One search, from a recipe whose attack is "search" to the attack found and its replays."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from robustcvx.core.checks import is_sparse, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets import ATTACKS, MODELS, Dataset, Recipe
from robustcvx.datasets.attacks.searched import search
from robustcvx.datasets.attacks.shapes import are_labels
from robustcvx.datasets.options import name_and_options
from robustcvx.harness.attack_search.families import Attack, family_of
from robustcvx.harness.attack_search.shapes import shape_families

Result = TypeVar("Result")

LISTED_WEIGHT, OWN_WEIGHT = 0.003, 0.3  # the shapes' weights add up to 0.9


def find_worst(
    recipe: Recipe,
    run: Callable[[Dataset, int], Result],
    metrics_of: Callable[[Result], Mapping[str, float]],
    draw: Callable[[Recipe, int], Dataset],
    rng: np.random.Generator,
) -> tuple[Attack, list[Result]]:
    """The worst attack found, and the method's results under it on data that no evaluation saw.

    Args:
        recipe: The inliers and the contamination. Its attack's options are the search's.
        run: Calls the method on a data set, with a seed. If it raises, a note names the attack.
        metrics_of: The metrics in its result.
        draw: Draws a recipe with a seed.
        rng: The source of all the seeds.
    """
    from robustcvx.harness.attack_search.optimizer import Optimizer  # its imports are slow

    options = dict(search.__kwdefaults__ or {}) | recipe.attack_options
    clean = draw(recipe.under("none"), 0)
    can_add = MODELS[recipe.contamination].adds and recipe.eps * len(clean.is_inlier) >= 1

    def attacked(attack: Attack, data: Dataset, seed: int) -> Result:
        try:
            return run(data, seed)
        except Exception as error:
            error.add_note(f"That was under {attack}.")
            raise

    def error_of(attack: Attack, seed: int) -> float | None:
        try:
            data = draw(recipe.under(attack), seed)
        except InputError:
            return None
        if are_labels(clean.y) and not are_labels(data.y):  # a regression's attack
            return None
        if can_add and data.is_inlier.all():  # wasteful, and scores can't be judged on it
            return None
        metrics = metrics_of(attacked(attack, data, seed))
        try:
            require_known("metric", [options["metric"]], metrics)
        except InputError as error:  # a metric that gave None or NaN is left out too
            error.add_note(f"If the name is right, the metric has no value under {attack}.")
            raise
        return metrics[options["metric"]]

    d = len(clean.mean)
    families = [] if is_sparse(clean.X) else shape_families(clean, recipe.eps, recipe.contamination)
    for attack in own_attacks(recipe):
        draw(recipe.under(attack), 0)  # a mistake in it raises here, and later would be skipped
        families.append(family_of(attack, d, OWN_WEIGHT))
    listed = [name for name in ATTACKS if name not in ("groups", "profile")]
    families += [family_of(name, d, LISTED_WEIGHT) for name in listed]
    worst = Optimizer(error_of, families, options["evaluations"], rng).worst()
    seeds = map(int, rng.integers(2**48, size=options["replays"]))
    return worst, [attacked(worst, draw(recipe.under(worst), seed), seed) for seed in seeds]


def own_attacks(recipe: Recipe) -> Iterator[dict[str, Any]]:
    """Each of a search's `families` as an attack: its function, and the options held fixed."""
    for written in recipe.attack_options.get("families") or []:
        name, fixed = name_and_options("family", written)
        plugin = recipe.own.get(name) if isinstance(name, str) else None
        yield {"name": plugin.function if plugin else name, **fixed}
