"""The figures of docs/lists.md. Each is the worst over three seeds and the attack's strengths."""

from collections.abc import Callable
from functools import partial
from typing import Any

import robustcvx as rcx
from robustcvx.datasets import Dataset, contaminated
from robustcvx.harness.tasks import TASKS

SEEDS = range(3)
ALPHA = 0.1
LIST_ATTACKS: dict[str, list[dict[str, Any]]] = {
    "decoys": [{"distance": distance, "noise": 0.2} for distance in (6.0, 10.0, 1000.0)],
    "smear": [{"width": width} for width in (1.0, 2.5, 6.0)],
    "hidden_bump": [{"distance": 1.5}, {"distance": 2.8}, {"distance": 1.3, "moments": 4}],
}
MIXTURE_ATTACKS: dict[str, list[dict[str, Any]]] = {
    "background": [{"spread": 3.0}, {"spread": 30.0}],
    "many_scales": [{"farthest": 1e300}],
}


def worst(task: str, call: Callable[..., rcx.Estimate], sets: list[Dataset]) -> str:
    """The largest error and list length."""
    found = [(call(data.X), data) for data in sets]
    error = max(TASKS[task].measure(*pair)["error"] for pair in found)
    length = max(len(estimate.value) for estimate, _ in found)
    return f"{1 - error:.2%}" if task == "mixture" else f"{error:.2f} ({length})"


def table(
    task: str,
    estimate: Callable[..., rcx.Estimate],
    methods: list[tuple[str, float | None]],
    attacks: dict[str, list[dict[str, Any]]],
    **law: Any,
) -> None:
    """Print a row for each method and sigma, and a column for each attack."""
    print(f"\n{task} {law}\n| method | {' | '.join(attacks)} |")
    columns = [
        [contaminated(attack=name, rng=seed, **law, **one) for one in settings for seed in SEEDS]
        for name, settings in attacks.items()
    ]
    for method, sigma in methods:
        call = partial(estimate, method=method, sigma=sigma)
        cells = " | ".join(worst(task, call, sets) for sets in columns)
        print(f"| `{method}`{'' if sigma else ', no sigma'} | {cells} |", flush=True)


def main() -> None:
    defaults: list[tuple[str, float | None]] = [("auto", None), ("auto", 1.0)]
    lists = partial(table, "list_decode", partial(rcx.list_decode, alpha=ALPHA))
    law: dict[str, Any] = {"eps": 1 - ALPHA, "contamination": "majority"}
    lists([*defaults, ("multifilter", 1.0), ("sift", 1.0)], LIST_ATTACKS, n=20_000, d=100, **law)
    lists([("pair_variance", 1.0), ("pair_sos", 1.0)], LIST_ATTACKS, n=20_000, d=10, **law)

    baselines = [("list_decoding", 1.0), ("k_means", None), ("em", None)]
    high_degree = [("pair_filter", 1.0), ("pseudo_expectation", 1.0)]
    for k, n, d, methods in [(10, 10_000, 50, defaults + baselines), (3, 3000, 5, high_degree)]:
        cluster = partial(rcx.cluster_mixture, n_clusters=k, eps=0.05)
        law = {"inliers": "mixture", "n": n, "d": d, "components": k, "eps": 0.05}
        table("mixture", cluster, methods, MIXTURE_ATTACKS, **law)

    cluster = partial(rcx.cluster_mixture, n_clusters=10, eps=0.05)
    law = {"inliers": "mixture", "n": 10_000, "d": 50, "components": 10, "eps": 0.05}
    table("mixture", cluster, [*defaults, baselines[0]], MIXTURE_ATTACKS, imbalance=10.0, **law)
    for separation in (8.0, 30.0):
        filtered = partial(cluster, decoder="multifilter")
        table("mixture", filtered, baselines[:1], MIXTURE_ATTACKS, separation=separation, **law)


if __name__ == "__main__":
    main()
