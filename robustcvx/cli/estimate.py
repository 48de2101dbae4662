"""`estimate`: one task on a data file."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from robustcvx.cli.answers import TITLES, show
from robustcvx.cli.terminal import plain_errors


def _task(help: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="What some tasks take", **more)


def _reading(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Reading the file")


def _output(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel="Output")


@plain_errors()
def estimate(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, Parquet, .npy, .npz or .mat, with one row a sample.")
    ],
    *,
    task: Annotated[str, Option(help=f"One of {', '.join(TITLES)}.")] = "mean",
    eps: Annotated[
        float | None, Option(help="The largest share of rows that may be corrupted.")
    ] = None,
    method: Annotated[str | None, Option(help="From `robustcvx list`; auto by default.")] = None,
    option: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="One of the method's own options.")
    ] = None,
    seed: Annotated[int | None, Option(help="For random methods; 0 by default.")] = None,
    sigma: Annotated[float | None, _task("The inliers' standard deviation, if known.")] = None,
    assume: Annotated[str | None, _task("subgaussian, or bounded for any tails.")] = None,
    k: Annotated[int | None, _task("sparse_mean, sparse_pca: the most non-zeros.")] = None,
    components: Annotated[int | None, _task("pca: how many axes.")] = None,
    alpha: Annotated[float | None, _task("list_decode: the inliers' least share.")] = None,
    clusters: Annotated[int | None, _task("mixture: how many clusters.")] = None,
    target: Annotated[
        str | None,
        _task("regression, halfspace, classification: the column or array y.", metavar="COLUMN"),
    ] = None,
    ridge: Annotated[float | None, _task("regression, classification: the penalty.")] = None,
    loss: Annotated[str | None, _task("classification: logistic or hinge.")] = None,
    drop: Annotated[
        list[str] | None, _reading("Leave out a column, by name or position from 1.")
    ] = None,
    keep: Annotated[list[str] | None, _reading("Use a column that looks like an ID.")] = None,
    drop_missing: Annotated[
        bool, _reading("Leave out the rows with missing cells.", "--drop-missing")
    ] = False,
    variable: Annotated[str | None, _reading("The array of a .npz or .mat file.")] = None,
    header: Annotated[
        bool | None, _reading("Is the first row a header?", "--header/--no-header")
    ] = None,
    delimiter: Annotated[str | None, _reading("The character between cells, or tab.")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,")] = None,
    encoding: Annotated[str | None, _reading("If not UTF-8: cp1252, utf-16, …")] = None,
    as_json: Annotated[bool, _output("Print one JSON object.", "--json")] = False,
    weights: Annotated[Path | None, _output("Write one weight a row, as text or .npy.")] = None,
    cleaned: Annotated[Path | None, _output("Write the kept rows, in the input's format.")] = None,
    overwrite: Annotated[
        bool, _output("Replace those files if they exist.", "--overwrite")
    ] = False,
) -> None:
    """Estimate a mean, covariance, model or clusters from a file, and show the suspect rows."""
    from robustcvx.analysis import Outputs, Request, summarize
    from robustcvx.datasets import Dialect

    flags: dict[str, Any] = {"eps": eps, "method": method, "rng": seed, "sigma": sigma}
    flags |= {"assume": assume, "k": k, "n_components": components, "alpha": alpha}
    flags |= {"n_clusters": clusters, "y": target, "ridge": ridge, "loss": loss}
    request = Request.of(task, flags, option or ())
    outputs = Outputs(weights, cleaned)
    outputs.check(file, overwrite=overwrite)
    dialect = Dialect(
        delimiter, decimal, header, drop or (), keep or (), encoding, variable, drop_missing
    )
    samples = request.read(file, dialect)
    for note in samples.notes:
        typer.echo(note, err=True)
    result = request.answer(samples)
    summary = summarize(request, samples, result)
    try:
        for note in outputs.write(samples, result.weights):
            typer.echo(note, err=True)
    finally:  # the estimate is worth showing even if a file can't be written
        if as_json:
            typer.echo(json.dumps(summary, allow_nan=False))
        else:
            show(summary)
