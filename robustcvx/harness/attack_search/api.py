"""`worst_case`: the attack search as a function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustcvx.core.arrays import Array, Seed
from robustcvx.core.checks import as_generator, require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets import DEFAULT_MODEL, Dataset, Recipe
from robustcvx.datasets.attacks.searched import EVALUATIONS, REPLAYS, SEARCH
from robustcvx.datasets.dataset import Choice
from robustcvx.harness.attack_search.families import Attack
from robustcvx.harness.attack_search.search import find_worst
from robustcvx.harness.tasks import TASKS
from robustcvx.harness.tasks.base import data_for_method
from robustcvx.harness.tasks.truths import LABELLED_TASKS, require_truth


@dataclass(frozen=True, eq=False)
class WorstCase:
    """The worst attack that a search found. The true worst case is at least this bad.

    Attributes:
        error: The metric's mean over the replays, which are data sets that the search never saw.
        attack: For `contaminated(attack=...)`. It prints as a line of a config.
        errors: The metric in each replay.
    """

    error: float
    attack: Attack
    errors: Array = field(repr=False)


def worst_case(
    method: Choice,
    task: str = "mean",
    inliers: Choice | None = None,
    *,
    eps: float,
    contamination: str = DEFAULT_MODEL,
    options: Mapping[str, Any] | None = None,
    evaluations: int = EVALUATIONS,
    replays: int = REPLAYS,
    metric: str = "error",
    families: Sequence[Choice | Mapping[str, Any]] = (),
    rng: Seed = 0,
    **law_options: Any,
) -> WorstCase:
    """Search for the attack under which a method errs most.

    The method is a black box. The search varies the attack's shape as well as its strength, and
    starts from every listed attack that can be made on the data.

    Args:
        method: One of the task's methods by name, a function `f(X, eps)`, or `f(X, y, eps)` for a
            supervised task, or a driver, whose first parameter is named `search`.
        task: As in a config, such as "mean", "covariance" or "regression".
        inliers: A name in `LAWS`, or a function `law(rng, ...)`. By default the task's own model.
        eps: The corrupted share.
        contamination: A name in `MODELS`, which says what the attacks may do.
        options: The method's keyword arguments. An "eps" here is what the method is told.
        evaluations: How many times the search may call the method.
        replays: How many more calls measure the attack that it finds.
        metric: Which of the task's metrics to maximise.
        families: More attacks to search: functions `attack(target, *, ...)`, or mappings with one
            as "name" beside the options to hold fixed. The other options' ranges come from their
            annotations and defaults.
        rng: A seed or a generator.
        **law_options: The law's options, such as `n` and `d`.

    Raises:
        InputError: An argument is invalid. If the method raises, a note names the attack.

    Example:
        >>> found = worst_case("median", n=20_000, d=1, eps=0.1, evaluations=50)
        >>> round(found.error, 2)  # Φ⁻¹(1/2 + eps)
        0.25
    """
    require_known("task", [task], TASKS)
    chosen = TASKS[task]
    if inliers is None:
        inliers = chosen.searched_law or next(iter(chosen.laws))
    if inliers == "file" and task in LABELLED_TASKS:
        law_options = {"binary": True} | law_options
    attack = {"name": SEARCH, "evaluations": evaluations, "replays": replays, "metric": metric}
    attack["families"] = list(families)
    try:
        recipe = Recipe.checked(inliers, eps, attack, law_options, contamination)
    except InputError as error:
        for name in law_options.keys() & set(chosen.shared_options):
            error.add_note(f"To tell the method {name}, pass options={{{name!r}: ...}}.")
        raise
    require_truth(task, recipe, recipe.rehearse())

    def run(data: Dataset, seed: int) -> dict[str, float]:
        keywords = dict(options or {})
        told_eps = keywords.pop("eps", data.eps)
        generator = np.random.default_rng([seed, 1])
        answer = chosen.call(method, data_for_method(data), told_eps, generator, keywords)
        return chosen.measure(chosen.as_estimate(answer, data), data)

    worst, results = find_worst(recipe, run, dict, Recipe.draw, as_generator(rng))
    errors = np.array([result[metric] for result in results])
    return WorstCase(float(errors.mean()), worst, errors)
