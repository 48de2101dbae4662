"""The CSV files: results.csv, which has a row a trial, and each table's, which has a row a cell."""

import csv
import io
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustcvx.core.checks import require_known
from robustcvx.datasets.files.cells import inert
from robustcvx.harness.config.grid import merged
from robustcvx.harness.reports.cases import Result, Run, hashable, results_of
from robustcvx.harness.reports.panels import Cell
from robustcvx.harness.reports.specs import TableSpec, read_specs
from robustcvx.harness.reports.summary import OUTCOME_METRICS
from robustcvx.harness.reports.tables import Table, automatic_tables, make_table
from robustcvx.harness.storage.folder import ResultFolder

if TYPE_CHECKING:
    import pandas as pd

OUTCOME_TYPES = {
    "compile_seconds": "float64",
    "solve_seconds": "float64",
    "calibration_seconds": "float64",
    "peak_megabytes": "float64",
    "estimate_status": None,
    "rounds": "Int64",
    "threshold": "float64",
    "told_eps": "float64",
    "error_bound": "float64",
    "reason": None,
    "found_attack": None,
}
FIXED_COLUMNS = (
    *("method", "method_name", "trial", "block", "n", "d", "status", "seconds", "data_seed"),
    *OUTCOME_TYPES,
)
Columns = dict[str, list[Any]]


def load_results(folder: str | Path, table: str | dict[str, Any] | None = None) -> "pd.DataFrame":
    """A result folder's trials, with the columns of results.csv and labels as they were written.

    It reads the records, so it works on a run that is unfinished.

    Args:
        folder: Where the run was saved.
        table: The name of one of the config's `[[tables]]`, or the keys of a new one, such as
            `{"minus": "filter"}`. A row is then a cell of that table, as in its CSV file.

    Raises:
        InputError: The folder doesn't hold a run, or the table doesn't fit it.
    """
    import pandas as pd

    manifest, records = ResultFolder(Path(folder)).present_run()
    if table is None:
        columns = result_columns(results_of(manifest.slots, records))
    else:
        run = Run.of(manifest.config, manifest.slots, records)
        columns = table_columns(make_table(run, _table_spec(run, table)))
    return pd.DataFrame(
        {name: pd.Series(values, dtype=_dtype(name, values)) for name, values in columns.items()}
    )


def result_columns(results: list[Result]) -> Columns:
    """The settings, then the outcome, then the method's options."""
    columns = _as_columns([{"method": slot.method, "trial": one.trial} for slot, one in results])
    columns |= _as_columns(list(map(_data_columns, results)))
    columns["status"] = [record.outcome.status for _, record in results]
    columns["error"] = [None] * len(results)  # its place, even if no trial has one
    columns["seconds"] = [record.outcome.seconds for _, record in results]
    columns |= _as_columns([record.outcome.metrics for _, record in results])
    columns |= {name: [getattr(r.outcome, name) for _, r in results] for name in OUTCOME_TYPES}
    if not any(columns["found_attack"]):
        del columns["found_attack"]
    columns["data_seed"] = [record.data_seed for _, record in results]
    columns["method_name"] = [record.method for _, record in results]
    return merged(columns, "method", _as_columns([record.options for _, record in results]))


def table_columns(table: Table) -> Columns:
    """Each cell's settings, and then its unrounded numbers."""
    cells = [cell for panel in table.panels for cell in panel.cells]
    settings = _as_columns([{"method": cell.at["method"]} | cell.at for cell in cells])
    numbers = _as_columns([_numbers(cell, table.spec) for cell in cells])
    return merged(settings, "cell", numbers)


def as_csv(columns: Columns) -> str:
    """Text that a spreadsheet would run as a formula is written after an apostrophe."""

    def cell(value: Any) -> Any:
        return inert(value) if isinstance(value, str) else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(inert, columns))
    writer.writerows(zip(*(map(cell, values) for values in columns.values()), strict=True))
    return text.getvalue()


def _table_spec(run: Run, table: str | dict[str, Any]) -> TableSpec:
    if isinstance(table, str):
        specs = read_specs(TableSpec, "tables", run.config.get("tables", []))
        named = {spec.name: spec for spec in specs or automatic_tables(run)}
        require_known("table", [table], named)
        return named[table]
    spec = TableSpec.read({"name": "table"} | table if isinstance(table, dict) else table)
    measured = {key: None for c in run.cases for one in c.outcomes.values() for key in one.metrics}
    require_known("metric", spec.metric, {"error": None} | measured | OUTCOME_METRICS)
    return spec


def _as_columns(rows: list[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [hashable(row.get(name)) for row in rows] for name in names}


def _data_columns(result: Result) -> dict[str, Any]:
    data, shape = result.record.data, result.record.outcome.shape
    sizes = {} if shape is None else {"n": shape[0], "d": shape[1]}  # real data brings its own
    return {"block": result.slot.block, "inliers": data["inliers"]} | sizes | data


def _numbers(cell: Cell, spec: TableSpec) -> dict[str, Any]:
    summary = cell.summary
    spread = {"standard_error": summary.standard_error}
    if spec.level and not spec.exponent:
        spread = dict(zip(("lower", "upper"), summary.band, strict=True))
    elif spec.statistic == "median" and not spec.exponent:
        spread = dict(zip(("lower_quartile", "upper_quartile"), summary.band, strict=True))
    numbers = {"value": math.nan if summary.relation else summary.value, **spread}
    beyond = f"{summary.relation} {summary.value:.12g}" * bool(summary.relation)
    return {name: None if math.isnan(one) else one for name, one in numbers.items()} | {
        **({"beyond_grid": beyond} if spec.needed and not spec.exponent else {}),
        "count": summary.count if cell.cases else None,
        "setbacks": summary.remark,
        "role": cell.role,
        "source": cell.source,
    }


def _dtype(name: str, values: list[Any]) -> Any:
    """None leaves the choice to pandas."""
    if name in OUTCOME_TYPES:
        return OUTCOME_TYPES[name]
    kinds = set(map(type, values))
    for kind, dtype in ((type(None), "float64"), (int, "Int64"), (bool, "boolean")):
        if kinds == {kind, type(None)}:
            return dtype
    return None
