"""`copy`, and what `run --dry-run` prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robustcvx.cli.terminal import plain_errors

if TYPE_CHECKING:
    from robustcvx.harness import Experiment


@plain_errors()
def copy(
    name: Annotated[str, typer.Argument(help="A bundled config, as `list` names them.")],
    destination: Annotated[
        Path, typer.Argument(metavar="[DEST]", help="A folder, or a new file ending in .toml.")
    ] = Path(),
) -> None:
    """Copy a bundled config out to edit, with any Python files that it names."""
    from robustcvx.harness.config.bundled import copy_config

    for path in copy_config(name, destination):
        typer.echo(f"Wrote {path}")


def print_plan(experiment: "Experiment", out: Path, *, retry: bool) -> None:
    """Say how much work an experiment is, and how much of it this folder has already."""
    from robustcvx.harness import ResultFolder
    from robustcvx.harness.sweep import pending_trials
    from robustcvx.harness.trials.memory import drawing_bytes, in_units

    n, d = max(experiment.shapes, key=lambda shape: drawing_bytes(*shape))
    methods = {slot.method for slot in experiment.manifest.slots}
    pending = pending_trials(experiment, ResultFolder(out).records(), retry=retry)
    lines = {
        "Data settings": f"{len(experiment.shapes):,}",
        "Data sets for each": f"{experiment.config.trials:,}",
        "Methods": f"{len(methods):,}",
        "Trials": f"{len(experiment.trials):,}",
        "Still to run": f"{len(pending):,}",
        "Largest data set": f"{n:,} rows of {d:,}: {in_units(8 * n * d)}, "
        f"and about {in_units(drawing_bytes(n, d))} a job to draw it",
    }
    for heading, value in lines.items():
        typer.echo(f"{heading + ':':<20}{value}")
    if changes := ResultFolder(out).changes_to(experiment.manifest):
        typer.echo(changes, err=True)
