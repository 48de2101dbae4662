"""How `estimate` shows each task's answer."""

from collections.abc import Sequence
from typing import Any

import typer

TITLES = {
    "mean": "Mean",
    "outlier_scores": "Highest outlier scores",
    "sparse_mean": "Sparse mean",
    "sparse_pca": "Sparse principal component",
    "covariance": "Covariance",
    "pca": "Principal axes",
    "list_decode": "Candidate means",
    "mixture": "Cluster centres",
    "regression": "Regression",
    "halfspace": "Halfspace",
    "classification": "Linear classifier",
}
PARTS = {"pca": "axis", "list_decode": "candidate", "mixture": "cluster"}
FOOTERS = {"variances": "(variance)", "shares": "(share of rows)", "sizes": "(rows)"}
WIDEST_COVARIANCE = 8
SCORES_SHOWN = 10

Cells = list[Sequence[Any]]


def show(summary: dict[str, Any]) -> None:
    """The estimate with its columns' names, its status, and the rows given least weight."""
    typer.secho(f"{TITLES[summary['task']]} of {summary['rows']} rows\n", bold=True)
    cells, remark = _layout(summary)
    typer.echo(_aligned(cells, digits=10 if len(cells[0]) == 2 else 6) + "\n")
    if remark:
        typer.echo(remark + "\n")
    typer.secho(f"Status: {summary['status']}", bold=True)
    typer.echo(summary["message"])
    if summary["error_bound"] is not None:
        typer.echo(f"Error bound: {summary['error_bound']:.4g}")
    if summary["status"] == "certified" and summary["assumption"]:
        typer.echo(f"Assumption: {summary['assumption']}")
    if summary["least_weight"]:
        kept = f"Kept {summary['kept']} of {summary['rows']} rows."
        typer.secho(f"\n{kept} Those given least weight (counting from 0):", bold=True)
    for light in summary["least_weight"]:
        line = f" (line {light['line']})" if light["line"] else ""
        typer.echo(f"  row {light['row']}{line}: {light['weight']:.3g}")


def _layout(summary: dict[str, Any]) -> tuple[Cells, str]:
    """A table with its header and a line for each of the file's columns, and a remark on it."""
    if summary["task"] == "covariance":
        return _covariance(summary)
    if summary["task"] == "outlier_scores":
        scored = [entry for entry in enumerate(summary["value"]) if entry[1] is not None]
        highest = sorted(scored, key=lambda entry: -entry[1])[:SCORES_SHOWN]
        return [("row", "score"), *highest], "Rows count from 0. --json prints every score."
    if summary["task"] in PARTS:
        return _parts(summary), ""
    if "intercept" in summary:
        return _linear_model(summary)
    entries = list(zip(summary["columns"], summary["value"], strict=True))
    shown = entries if summary["task"] == "mean" else [entry for entry in entries if entry[1]]
    zeros = len(entries) - len(shown)
    return [("column", "estimate"), *shown], f"Columns left at zero: {zeros}." if zeros else ""


def _covariance(summary: dict[str, Any]) -> tuple[Cells, str]:
    names = summary["columns"]
    lines = list(zip(names, summary["location"], summary["value"], strict=True))
    if len(names) <= WIDEST_COVARIANCE:
        return [("column", "mean", *names), *((name, at, *row) for name, at, row in lines)], ""
    variances = [(name, at, row[j]) for j, (name, at, row) in enumerate(lines)]
    return [("column", "mean", "variance"), *variances], "--json prints the whole matrix."


def _parts(summary: dict[str, Any]) -> Cells:
    parts = summary["value"]
    header = ["column", *(f"{PARTS[summary['task']]} {at}" for at in range(len(parts)))]
    footers = [(label, *summary[key]) for key, label in FOOTERS.items() if key in summary]
    return [header, *zip(summary["columns"], *parts, strict=True), *footers]


def _linear_model(summary: dict[str, Any]) -> tuple[Cells, str]:
    entries = zip(summary["columns"], summary["value"], strict=True)
    cells: Cells = [("column", "coefficient"), *entries, ("(intercept)", summary["intercept"])]
    score = "the intercept plus each column times its coefficient"
    if "classes" not in summary:
        return cells, f"It predicts {summary['target']!r} as {score}."
    negative, positive = summary["classes"]
    return cells, f"It predicts {positive!r} if {score} is positive, and {negative!r} if not."


def _aligned(cells: Cells, digits: int) -> str:
    """Plain columns, since a table fitted to the terminal's width would cut numbers short."""
    texts = [
        [
            f"{cell:.{digits}g}" if type(cell) is float else " ".join(str(cell).split())
            for cell in row
        ]
        for row in cells
    ]
    first, *widths = (max(map(len, column)) for column in zip(*texts, strict=True))
    return "\n".join(
        "  ".join(["", name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in texts
    )
