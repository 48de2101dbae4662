"""The CSV files: results.csv, which has a row a trial, and each table's, which has a row a cell."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from robustcvx.core.checks import require_known
from robustcvx.datasets.files.cells import inert
from robustcvx.harness.reports.cases import Run, hashable, record_frame
from robustcvx.harness.reports.columns import FIXED_COLUMNS, OUTCOME_METRICS, OUTCOME_TYPES
from robustcvx.harness.reports.frames import as_frame, in_order
from robustcvx.harness.reports.numbers import in_counts
from robustcvx.harness.reports.panels import OURS, joined
from robustcvx.harness.reports.specs import TableSpec, read_specs
from robustcvx.harness.reports.tables import Table, automatic_tables, make_table
from robustcvx.harness.storage.folder import ResultFolder


def load_results(folder: str | Path, table: str | dict[str, Any] | None = None) -> pd.DataFrame:
    """A result folder's trials, with the columns of results.csv and labels as they were written.

    It reads the records, so it works on a run that is unfinished.

    Args:
        folder: Where the run was saved.
        table: The name of one of the config's `[[tables]]`, or the keys of a new one, such as
            `{"minus": "filter"}`. A row is then a cell of that table, as in its CSV file.

    Raises:
        InputError: The folder doesn't hold a run, or the table doesn't fit it.
    """
    manifest, records = ResultFolder(Path(folder)).present_run()
    if table is None:
        frame = result_frame(record_frame(manifest.slots, records))
    else:
        run = Run.of(manifest.config, manifest.slots, records)
        frame = table_frame(make_table(run, _table_spec(run, table)))
    return pd.DataFrame({name: _typed(str(name), values) for name, values in frame.items()})


def result_frame(records: pd.DataFrame) -> pd.DataFrame:
    """From a `record_frame`: the settings, then the outcome, then the method's options."""
    data = as_frame(map(_data_columns, records.data, records["shape"]))
    taken = {"error", *FIXED_COLUMNS} - {"n", "d"}
    data = data.rename(columns={name: f"data.{name}" for name in taken})
    metrics = {str(name): column for name, column in as_frame(records.metrics).items()}
    frame = records[["label", "trial", "block"]].rename(columns={"label": "method"})
    frame = frame.assign(**data, status=records.status, error=None)
    frame = frame.assign(**{"seconds": records.seconds} | metrics).assign(
        **records[list(OUTCOME_TYPES)]
    )
    if not records.found_attack.any():
        del frame["found_attack"]
    frame = frame.assign(data_seed=records.data_seed, method_name=records.method)
    return _beside(frame, "method", as_frame(map(_flat, records.options)))


def table_frame(table: Table) -> pd.DataFrame:
    """Each cell's settings, and then its unrounded numbers."""
    spec, whole = table.spec, joined(table.panels)
    cells = whole.cells
    numbers = pd.DataFrame({"value": cells.value.where(cells.relation == "")})
    if spec.level and not spec.exponent:
        numbers[["lower", "upper"]] = cells[["lower", "upper"]]
    elif spec.statistic == "median" and not spec.exponent:
        numbers[["lower_quartile", "upper_quartile"]] = cells[["lower", "upper"]]
    else:
        numbers["standard_error"] = cells.error
    if spec.needed and not spec.exponent:
        bounds = cells.relation + cells.value.map(" {:.12g}".format)
        numbers["beyond_grid"] = bounds.where(cells.relation != "", "")
    numbers["count"] = cells["count"].astype(object).where(cells.role.isin(OURS), None)
    numbers = numbers.assign(setbacks=cells.setbacks.map(in_counts), **cells[["role", "source"]])
    return _beside(whole.at[list(dict.fromkeys(["method", *in_order(whole.at)]))], "cell", numbers)


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula is written after an apostrophe."""
    values = frame.to_numpy(object)
    as_text = cache(inert)  # a column has few distinct texts
    rows = [[as_text(one) if isinstance(one, str) else one for one in row] for row in values]
    safe = pd.DataFrame(rows, columns=list(map(inert, frame.columns)), dtype=object)
    return safe.to_csv(index=False, lineterminator="\n")


def _table_spec(run: Run, table: str | dict[str, Any]) -> TableSpec:
    if isinstance(table, str):
        specs = read_specs(TableSpec, "tables", run.config.get("tables", []))
        named = {spec.name: spec for spec in specs or automatic_tables(run)}
        require_known("table", [table], named)
        return named[table]
    spec = TableSpec.read({"name": "table"} | table if isinstance(table, dict) else table)
    require_known("metric", spec.metric, {"error": None, **run.metrics, **OUTCOME_METRICS})
    return spec


def _beside(frame: pd.DataFrame, owner: str, more: pd.DataFrame) -> pd.DataFrame:
    """A column of `more` whose name is taken becomes "owner.name"."""
    return frame.join(more.rename(columns={name: f"{owner}.{name}" for name in frame.columns}))


def _data_columns(data: dict[str, Any], shape: tuple[int, int] | None) -> dict[str, Any]:
    sizes = {} if shape is None else {"n": shape[0], "d": shape[1]}  # real data brings its own
    return _flat({"inliers": data["inliers"]} | sizes | data)


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: hashable(value) for key, value in settings.items()}


def _typed(name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
    """As pandas would choose, but whole numbers and truth values with gaps stay so."""
    values = column.tolist()
    kinds = set(map(type, values))
    with_gaps = {type(None): "float64", int: "Int64", bool: "boolean"}
    chosen = next((dtype for kind, dtype in with_gaps.items() if kinds == {kind, type(None)}), None)
    return pd.Series(values, dtype=OUTCOME_TYPES.get(name, chosen))
