"""The `robustcvx` command. Each sub-command imports what it needs when it runs."""

import typer

from robustcvx.cli.configs import copy
from robustcvx.cli.estimate import estimate
from robustcvx.cli.experiments import list_names, report, run
from robustcvx.cli.terminal import escape_unencodable

app = typer.Typer(
    help="High-dimensional robust statistics: convex programs and spectral filters.",
    callback=escape_unencodable,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(run)
app.command()(report)
app.command()(estimate)
app.command("list")(list_names)
app.command()(copy)
