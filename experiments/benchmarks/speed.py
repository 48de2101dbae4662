"""Time every method, as a function and as a command, beside its peer and `X.T @ X`.

    python -m experiments.benchmarks speed [--tasks mean pca] [--shapes small tall] [--methods auto]

Each call runs alone, on one thread, in a process that is killed at the limit. The output is one
Markdown table a shape. The command is timed for the defaults, or for the methods that you name.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from experiments.benchmarks.measure import best_seconds
from robustcvx import InputError
from robustcvx.harness import TASKS, load_experiment
from robustcvx.harness.running.worker import THREAD_VARIABLES, Conditions, Worker
from robustcvx.harness.storage.environment import hardware
from robustcvx.harness.storage.records import Outcome
from robustcvx.harness.trials.trial import Trial

SHAPES = {
    "small": (200, 10),
    "tall": (100_000, 20),
    "wide": (300, 2_000),
    "large": (100_000, 200),
    "huge": (1_000_000, 200),
}
EPS = 0.1
REPEAT_BELOW = 0.3  # seconds; quicker calls are noisy, so they get the best of three
FLAGS = {"n_components": "components", "n_clusters": "clusters"}
PEERS = Path(__file__).with_name("peers.py")


@dataclass(frozen=True)
class Case:
    """A task's data settings, the options that it needs, and its peer."""

    data: str
    options: dict[str, Any] = field(default_factory=dict)
    peer: str | None = None


CLUSTER = 'attack = { name = "cluster", distance = 6 }'
FLIPS = 'inliers = "halfspace"\nattack = "flipped_cluster"'
CASES = {
    "mean": Case(CLUSTER),
    "sparse_mean": Case('inliers = "sparse_gaussian"\nk = 5\nattack = "constant_bias"', {"k": 5}),
    "sparse_pca": Case(
        'inliers = "spiked"\nk = 5\nattack = { name = "decoy_spike", k = 5 }', {"k": 5}
    ),
    "covariance": Case(CLUSTER, peer="min_cov_det"),
    "pca": Case(f'inliers = "wide_axes"\nk = 2\n{CLUSTER}', {"n_components": 2}, "pca"),
    "list_decode": Case(CLUSTER),
    "mixture": Case(
        f'inliers = "mixture"\ncomponents = 3\n{CLUSTER}', {"n_clusters": 3}, "k_means"
    ),
    "regression": Case('attack = "leverage"', peer="huber"),
    "halfspace": Case(FLIPS, peer="logistic"),
    "classification": Case(FLIPS, peer="logistic"),
}


@dataclass(frozen=True)
class Bench:
    """One task on one data set."""

    task: str
    shape: tuple[int, int]
    worker: Worker
    scratch: Path

    def trial(self, method: str, **options: Any) -> Trial:
        """The method's trial. It is told sigma only if it refuses to run without."""
        settings = {"name": method} | CASES[self.task].options | options
        config = self.scratch / "case.toml"
        config.write_text(
            f'task = "{self.task}"\n[[methods]]\n'
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
            + f"[data]\nn = {self.shape[0]}\nd = {self.shape[1]}\neps = {EPS}\n"
            + CASES[self.task].data
        )
        try:
            return load_experiment(config).trials[0]
        except InputError as error:
            if options or "sigma" not in str(error):
                raise
            return self.trial(method, sigma=1.0)

    def function(self, trial: Trial) -> Outcome:
        outcomes = [self.worker.run(trial)]
        while len(outcomes) < 3 and (outcomes[0].seconds or REPEAT_BELOW) < REPEAT_BELOW:
            outcomes.append(self.worker.run(trial))
        return min(outcomes, key=lambda outcome: outcome.seconds or 0)

    def command(self, trial: Trial) -> float:
        """`robustcvx estimate` on the saved data, from its start to its JSON."""
        told = {"alpha": 1 - EPS} if self.task == "list_decode" else {"eps": EPS}
        told |= trial.method.options | {"task": self.task, "method": trial.method.name}
        told |= {"variable": "X"} | ({"target": "y"} if TASKS[self.task].is_supervised else {})
        flags = [f"--{FLAGS.get(key, key)}={value}" for key, value in told.items()]
        command = [sys.executable, "-m", "robustcvx", "estimate", "data.npz", "--json", *flags]
        start = time.perf_counter()
        subprocess.run(command, cwd=self.scratch, check=True, capture_output=True)
        return time.perf_counter() - start

    def rows(self, methods: list[str] | None) -> Iterator[list[str]]:
        first = self.trial("auto")
        gram = self._save_data(first)
        name = CASES[self.task].peer
        peer = self.function(self.trial(f"{PEERS}:{name}")) if name else None
        if peer:
            yield [self.task, f"*peer: {name}*", *_cells(peer, gram, None), ""]
        for method in TASKS[self.task].methods:
            if methods is None or method in methods:
                outcome = self.function(trial := self.trial(method))
                is_timed = outcome.status == "ok" and (method == "auto" or methods is not None)
                command = f"{self.command(trial):.2f}" if is_timed else ""
                yield [self.task, method, *_cells(outcome, gram, peer), command]

    def _save_data(self, trial: Trial) -> float:
        """Returns the seconds of its Gram matrix, the smaller of the two."""
        data = trial.recipe.draw(trial.data_seed)
        np.savez(self.scratch / "data.npz", **dict(zip("Xy", data.inputs, strict=False)))
        X = data.X if self.shape[0] >= self.shape[1] else data.X.T
        return best_seconds(lambda: X.T @ X)


def _cells(outcome: Outcome, gram: float, peer: Outcome | None) -> list[str]:
    if outcome.seconds is None:
        return [outcome.status, "", "", "", ""]
    ratio = f"{outcome.seconds / peer.seconds:.2g}" if peer and peer.seconds else ""
    error, megabytes = outcome.metrics["error"], outcome.peak_megabytes or 0
    times = [f"{1000 * outcome.seconds:,.1f}", f"{outcome.seconds / gram:,.1f}", ratio]
    return [*times, f"{megabytes:,.0f}", f"{error:.3g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tasks", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES)[:-1])
    parser.add_argument("--methods", nargs="+", help="by default all")
    parser.add_argument("--limit", type=float, default=10, help="seconds for one call")
    arguments = parser.parse_args()
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))  # for the commands
    print(", ".join(hardware().values()))
    worker = Worker(Conditions("benchmark", arguments.limit, 1, str(Path.cwd()), {}))
    try:
        with tempfile.TemporaryDirectory() as scratch:
            for shape in arguments.shapes:
                print("\n## {}: {:,} × {:,}\n".format(shape, *SHAPES[shape]))
                print("| task | method | ms | × Gram | × peer | MB | error | command, s |")
                print("|---|---|--:|--:|--:|--:|--:|--:|")
                for task in arguments.tasks:
                    bench = Bench(task, SHAPES[shape], worker, Path(scratch))
                    for row in bench.rows(arguments.methods):
                        print(f"| {' | '.join(row)} |", flush=True)
    finally:
        worker.close()


if __name__ == "__main__":
    main()
