"""`run`, `report` and `list`."""

from pathlib import Path
from typing import Annotated

import typer

from robustcvx.cli.terminal import console, plain_errors


@plain_errors()
def run(
    config: Annotated[Path, typer.Argument(help="The experiment, a TOML file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results go.", show_default="results/CONFIG"),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Trials at a time.", show_default="cores, up to 4"),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change the config, as in data.n=500."),
    ] = None,
) -> None:
    """Run an experiment, and write its records, tables and plot."""
    from rich.progress import MofNCompleteColumn, Progress

    from robustcvx.harness import ResultFolder, load_experiment, run_trials

    experiment = load_experiment(config, changes or ())
    folder = ResultFolder(out or Path("results") / config.stem)
    messages = console(stderr=True)
    if archive := folder.begin(experiment.manifest):
        messages.print(f"Moved the earlier run to {archive}.", soft_wrap=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    shown = set()
    with Progress(*columns, console=messages, transient=True) as progress:
        bar = progress.add_task("Trials", total=len(experiment.trials))
        for record in run_trials(experiment, jobs):
            folder.save(record)
            progress.advance(bar)
            setback = f"{record.method}: {record.outcome.status}."
            if record.outcome.reason and setback not in shown:
                shown.add(setback)
                messages.print(f"{setback} {record.outcome.reason}", style="red", soft_wrap=True)
    report(folder.path)


@plain_errors()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")],
) -> None:
    """Rebuild the tables and the plot from a run's records."""
    from robustcvx.harness import ResultFolder, write_report

    written = write_report(ResultFolder(folder))
    console().print(written)
    if not written.any_succeeded:
        raise typer.Exit(1)


def list_names() -> None:
    """List the methods, relaxations, laws, attacks and contamination models, with their options."""
    from rich.table import Table

    from robustcvx.harness.catalogue import catalogue

    output = console()
    for heading, items in catalogue().items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", no_wrap=True, min_width=18)
        table.add_column()
        for item in items:
            table.add_row(item.name, item.summary)
            if item.options:
                table.add_row("", "options: " + ", ".join(item.options), style="dim")
        output.print(heading, style="bold")
        output.print(table, "")
