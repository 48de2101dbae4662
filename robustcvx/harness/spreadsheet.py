"""results.csv: a row a method and data set."""

import csv
from pathlib import Path
from typing import Any

from robustcvx.harness.grid import merged
from robustcvx.harness.summary import Result

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
FIXED_COLUMNS = (
    *("method", "method_name", "trial", "block", "n", "d", "status", "reason", "seconds"),
    *("estimate_status", "rounds", "told_eps", "error_bound", "data_seed"),
)


def write_csv(results: list[Result], path: Path) -> None:
    """Write the settings, then the outcome, then the method's options."""
    groups = [
        [{"method": slot.method, "trial": record.trial} for slot, record in results],
        [_data_columns(result) for result in results],
        [_outcome_columns(result) for result in results],
    ]
    columns = dict.fromkeys(key for group in groups for row in group for key in row)
    rows = [
        merged(columns | who | data | outcome, "method", result.record.options)
        for result, who, data, outcome in zip(results, *groups, strict=True)
    ]
    header = list(dict.fromkeys(key for row in rows for key in row))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, header))
        writer.writerows([_as_text(row.get(key)) for key in header] for row in rows)


def _data_columns(result: Result) -> dict[str, Any]:
    data, shape = result.record.data, result.record.outcome.shape
    sizes = {} if shape is None else {"n": shape[0], "d": shape[1]}  # real data brings its own
    return {"block": result.slot.block, "inliers": data["inliers"]} | sizes | data


def _outcome_columns(result: Result) -> dict[str, Any]:
    outcome = result.record.outcome
    return {
        "status": outcome.status,
        "error": None,
        "seconds": outcome.seconds,
        **outcome.metrics,
        **outcome.model_dump(include={"estimate_status", "rounds"}),
        "told_eps": outcome.told_eps,
        "error_bound": outcome.error_bound,
        "reason": outcome.reason,
        "data_seed": result.record.data_seed,
        "method_name": result.record.method,
    }


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
