"""`run`, `report` and `list`."""

from pathlib import Path
from typing import Annotated

import typer

from robustcvx.cli.configs import print_plan
from robustcvx.cli.terminal import console, plain_errors
from robustcvx.core.errors import InputError


@plain_errors()
def run(
    config: Annotated[Path, typer.Argument(help="A TOML file, or a bundled config's name.")],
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
    quick: Annotated[bool, typer.Option("--quick", help="Short for --size quick.")] = False,
    size: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run this named size of the config.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the config and count its trials; run none.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler.")
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Run again the trials that failed or timed out.")
    ] = False,
) -> None:
    """Run the trials of an experiment that are not yet done, and write its report."""
    from robustcvx.cli.progress import ProgressBar
    from robustcvx.harness import load_experiment, run_sweep

    if quick and size not in (None, "quick"):
        raise typer.BadParameter("Give --quick or --size, not both.")
    size = size or ("quick" if quick else None)
    experiment = load_experiment(config, changes or (), size=size, runs_here=not scheduler)
    for note in experiment.notes:
        typer.echo(note, err=True)
    out = out or Path("results") / experiment.name
    if dry_run:
        print_plan(experiment, out, retry=retry)
        return
    watcher = ProgressBar()
    try:
        with watcher.bar:
            run_sweep(experiment, out, jobs=jobs, scheduler=scheduler, retry=retry, watcher=watcher)
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command resumes the run.", err=True)
        raise typer.Exit(130) from None
    report(out)


@plain_errors()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")],
) -> None:
    """Rebuild the tables and the plot from a run's records."""
    from robustcvx.harness import ResultFolder, write_report

    results = ResultFolder(folder)
    try:
        written = write_report(results)
    except InputError as error:
        archive = results.last_archive()
        if not archive or results.present_run()[1]:
            raise
        typer.echo(f"{error} This is the report of the earlier run, in {archive}.", err=True)
        written = write_report(ResultFolder(archive))
    console().print(written)
    if not written.any_succeeded:
        raise typer.Exit(1)


def list_names() -> None:
    """List the methods, relaxations, laws, attacks, contamination models and bundled configs."""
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
