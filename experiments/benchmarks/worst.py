"""Every worst error in the manual, as the attack search finds it.

    python -m experiments.benchmarks worst [TASK ...] [--methods NAME ...]

One search can miss an attack that another finds. So each method is tried under all the attacks
found for its row, and the worst of them is measured again on fresh data.
"""

import argparse
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness.tasks import ORACLE, TASKS
from robustcvx.relaxations import Moments

CHOOSING_SEEDS, MEASURING_SEEDS = range(5), range(5, 25)
VARIANTS: dict[str, dict[str, Any]] = {
    "fourth": {"method": "filter", "relaxation": Moments()},
    "fourth_whitened": {"method": "filter", "relaxation": Moments(whiten=True)},
}


@dataclass(frozen=True)
class Setting:
    """A row of a table: the data, what every method is told, and attacks to try unsearched."""

    task: str
    data: dict[str, Any]
    given: dict[str, Any] = field(default_factory=dict)
    listed: tuple[dict[str, Any], ...] = ()

    def options(self, name: str) -> dict[str, Any]:
        return self.given | VARIANTS.get(name, {"method": name})

    def search(self, name: str, seed: int, evaluations: int) -> dict[str, Any]:
        options = self.options(name)
        method = options.pop("method")
        found = rcx.worst_case(
            method,
            self.task,
            options=options,
            evaluations=evaluations,
            replays=1,
            rng=seed,
            **self.data,
        )
        return found.attack

    def error(self, name: str, attack: dict[str, Any], seeds: range) -> float:
        task, errors = TASKS[self.task], []
        for seed in seeds:
            data = contaminated(attack=attack, rng=seed, **self.data)
            if name == ORACLE:
                answer = task.oracle(data)
            else:
                answer = task.estimate(*data.inputs, data.eps, **self.options(name))
            errors.append(task.measure(task.as_estimate(answer, data), data)["error"])
        return float(np.mean(errors))


def data_of(inliers: str, n: int, d: int, **more: Any) -> dict[str, Any]:
    return {"inliers": inliers, "n": n, "d": d, "eps": 0.1, "contamination": "additive"} | more


MAJORITY = data_of("gaussian", 4000, 20, eps=0.9, contamination="majority")
RELABELLED = data_of("halfspace", 6000, 20, eps=0.05, contamination="strong")  # allows flips
TAIL_FLIPS = ({"name": "chosen_flips", "where": "tail"},)  # the search can miss these
TABLES: dict[str, tuple[list[str], dict[str, Setting]]] = {
    "mean": (
        ["auto", "filter", "cutting_plane", "primal_dual", "dimension_halving", "pruning"],
        {
            "sigma known": Setting("mean", data_of("gaussian", 10_000, 30), {"sigma": 1.0}),
            "sigma unknown": Setting("mean", data_of("gaussian", 10_000, 30)),
        },
    ),
    "moments": (
        ["filter", "fourth", "fourth_whitened", "auto"],
        {
            f"eps={eps}": Setting(
                "mean", data_of("gaussian", 20_000, 8, eps=eps, least_variance=0.01)
            )
            for eps in (0.02, 0.1)
        },
    ),
    "list_decode": (
        ["auto", "multifilter"],
        {"alpha=0.1": Setting("list_decode", MAJORITY, {"sigma": 1.0})},
    ),
    "covariance": (
        ["auto", "filter"],
        {"eps=0.1": Setting("covariance", data_of("gaussian", 8000, 10))},
    ),
    "regression": (
        ["auto", "filter", "primal_dual", "sever"],
        {"eps=0.1": Setting("regression", data_of("linear", 6000, 20, noise=1.0))},
    ),
    "halfspace": (
        ["auto", "localization", "chow", "logistic"],
        {
            f"threshold {at}": Setting("halfspace", RELABELLED | {"threshold": at}, {}, TAIL_FLIPS)
            for at in (0, 1)
        },
    ),
}


def worst_errors(
    setting: Setting, methods: list[str], searches: int, evaluations: int
) -> list[float]:
    """Each method's error under its worst attack, and then the oracle's."""
    attacks = [
        setting.search(name, seed, evaluations) for name in methods for seed in range(searches)
    ]
    attacks += setting.listed
    errors = []
    for name in methods:
        worst = attacks[np.argmax([setting.error(name, one, CHOOSING_SEEDS) for one in attacks])]
        print(f"{name}: {worst}", file=sys.stderr)
        errors.append(setting.error(name, worst, MEASURING_SEEDS))
    return [*errors, setting.error(ORACLE, attacks[0], MEASURING_SEEDS)]


def print_table(table: str, chosen: list[str] | None, searches: int, evaluations: int) -> None:
    methods, rows = TABLES[table]
    methods = chosen or methods
    print(f"\n| {table} | " + " | ".join(f"`{name}`" for name in [*methods, ORACLE]) + " |")
    print("|---" + "|--:" * (len(methods) + 1) + "|")
    for label, setting in rows.items():
        errors = worst_errors(setting, methods, searches, evaluations)
        cells = " | ".join(f"{error:.3f}" for error in errors)
        print(f"| {label} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="The attacks found go to standard error.")
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=f"of {', '.join(TABLES)}")
    parser.add_argument("--methods", nargs="+", metavar="NAME")
    parser.add_argument("--searches", type=int, default=2, help="for each method (default: 2)")
    parser.add_argument("--evaluations", type=int, default=200, help="a search (default: 200)")
    arguments = parser.parse_args()
    if unknown := set(arguments.tasks) - set(TABLES):
        parser.error(f"no table for {', '.join(unknown)}; there are {', '.join(TABLES)}")
    warnings.simplefilter("ignore")  # scikit-learn's, about convergence
    for name in arguments.tasks or TABLES:
        print_table(name, arguments.methods, arguments.searches, arguments.evaluations)
