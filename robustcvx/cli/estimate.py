"""`estimate`: the robust mean of a file."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Option

from robustcvx.cli.terminal import console, plain_errors

if TYPE_CHECKING:
    from robustcvx.core.estimate import Estimate
    from robustcvx.datasets import Samples

ROWS_SHOWN = 10


def _file_option(*names: str, help: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Text files")


@plain_errors()
def estimate(
    file: Annotated[Path, typer.Argument(help="CSV or .npy, with one row a sample.")],
    *,
    eps: Annotated[
        float | None,
        Option(help="The largest share of rows that may be corrupted. adaptive_filter needs none."),
    ] = None,
    sigma: Annotated[
        float | None, Option(help="The inliers' standard deviation, if known.")
    ] = None,
    assume: Annotated[str, Option(help="subgaussian, or bounded for any tails.")] = "subgaussian",
    method: Annotated[str, Option(help="A name from `robustcvx list`.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    drop: Annotated[
        list[str] | None, _file_option(help="Leave out a column, by name or position from 1.")
    ] = None,
    keep: Annotated[
        list[str] | None, _file_option(help="Average a column that looks like an ID.")
    ] = None,
    header: Annotated[
        bool | None, _file_option("--header/--no-header", help="Is the first row a header?")
    ] = None,
    delimiter: Annotated[str | None, _file_option(help="The character between cells.")] = None,
    decimal: Annotated[str | None, _file_option(help="The decimal mark: . or ,")] = None,
) -> None:
    """Estimate the mean of a file's rows, and show the rows given least weight."""
    from robustcvx import robust_mean
    from robustcvx.datasets import Dialect, read_samples

    samples = read_samples(file, Dialect(delimiter, decimal, header, drop or (), keep or ()))
    for note in samples.notes:
        typer.echo(note, err=True)
    result = robust_mean(samples.X, eps, sigma=sigma, assume=cast(Any, assume), method=method)
    summary = _summary(result, samples)
    if as_json:
        typer.echo(json.dumps(summary, allow_nan=False))
    else:
        _show(summary)


def _summary(result: "Estimate", samples: "Samples") -> dict[str, Any]:
    bound = result.certificate.error_bound if result.certificate else math.inf
    return {
        "value": result.value.tolist(),
        "status": str(result.status),
        "message": result.message,
        "error_bound": bound if math.isfinite(bound) else None,
        "assumption": str(result.certificate.assumption) if result.certificate else None,
        "rows": len(samples.X),
        "columns": samples.columns,
        "least_weight": _least_weight(result, samples),
        "notes": samples.notes,
    }


def _least_weight(result: "Estimate", samples: "Samples") -> list[dict[str, Any]]:
    """The lightest rows, and among equally light ones the farthest from the estimate."""
    import numpy as np

    from robustcvx.core.scaling import distances_from

    weights = result.weights
    if weights is None:
        return []
    order = np.lexsort((-distances_from(samples.X, result.value), weights))[:ROWS_SHOWN]
    return [
        {"row": row, "line": samples.lines and samples.lines[row], "weight": float(weights[row])}
        for row in order.tolist()
        if weights[row] < (1 - 1e-9) * weights.max()
    ]


def _show(summary: dict[str, Any]) -> None:
    from rich import box
    from rich.table import Table

    output = console()
    values = Table("column", "estimate", box=box.SIMPLE_HEAD)
    values.columns[1].justify = "right"
    for name, value in zip(summary["columns"], summary["value"], strict=True):
        values.add_row(name, f"{value:.10g}")
    output.print(f"Mean of {summary['rows']} rows", style="bold")
    output.print(values)
    output.print(f"Status: {summary['status']}", style="bold")
    output.print(summary["message"])
    if summary["error_bound"] is not None:
        output.print(f"Error bound: {summary['error_bound']:.4g}")
    if summary["status"] == "certified":
        output.print(f"Assumption: {summary['assumption']}")
    if summary["least_weight"]:
        output.print("\nRows given least weight (counting from 0)", style="bold")
    for light in summary["least_weight"]:
        line = f" (line {light['line']})" if light["line"] else ""
        output.print(f"  row {light['row']}{line}: {light['weight']:.3g}")
