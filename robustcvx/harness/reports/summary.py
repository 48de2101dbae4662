"""From the trials of each cell to its one number.

The steps come in this order: less the oracle's value, success or failure, the worst case, and less
another method's value. A frame of summaries has these columns, with NaN for what is undetermined:

- value: A mean, a median, a chance, a size needed or a fitted exponent.
- error: The standard error of a mean or an exponent.
- lower, upper: A confidence interval, or else the quartiles around a median.
- count: The trials, or the fit's points, that the value comes from.
- setbacks: A Counter of the others, which failed, timed out, were skipped or are missing.
- relation: "≤" or ">" if the value is only an end of the grid, and the answer lies beyond.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from robustcvx.core.errors import InputError
from robustcvx.harness.reports.cases import Method, Run
from robustcvx.harness.reports.frames import Groups
from robustcvx.harness.reports.intervals import newcombe, sign_test, student, wilson
from robustcvx.harness.reports.specs import Spec

FAILURES = ["failed", "timeout"]  # a trial that was skipped or is missing says nothing
BLANK: dict[str, Any] = {
    "error": np.nan,
    "lower": np.nan,
    "upper": np.nan,
    "count": 0,
    "relation": "",
}


def summed_up(run: Run, spec: Spec, points: pd.DataFrame, cells: Groups) -> pd.DataFrame:
    """A summary a cell: the spec's statistic at the worst of the cell's points."""
    wanted = pd.DataFrame({"cell": cells, "case": points.index, "metric": points.metric.to_numpy()})
    trials, setbacks = _worst(run, spec, wanted)
    if spec.minus:
        need = f"minus needs one method {spec.minus!r} in each block"
        partners = _partners(run, wanted, lambda method: spec.minus in method.names, need)
        other, lacking = _worst(run, spec, partners.drop_duplicates())
        trials = trials.assign(own=trials.value, other=other.value, status="ok").pipe(_less, other)
        setbacks = pd.concat([setbacks, trials[trials.status == "unpaired"]])
        # The other's worst case may be among the trials that it lacks.
        lacking = lacking[~lacking.cell.isin(setbacks.cell)].assign(status="unpaired")
        setbacks = pd.concat([setbacks, lacking])
    summaries = statistic_of(trials.value, trials.cell, spec.statistic)
    if spec.level:
        summaries[["lower", "upper"]] = _intervals(spec, spec.level, trials, summaries)
    tallies = [Counter[str]() for _ in summaries.index]
    counts = setbacks.groupby(["cell", "status"], sort=False).size()
    for (cell, status), count in zip(counts.index, counts, strict=True):
        tallies[cell][status] = count
    return summaries.assign(setbacks=pd.Series(tallies, summaries.index))


def statistic_of(
    values: "pd.Series[float]", groups: "pd.Series[int]", statistic: str
) -> pd.DataFrame:
    """Each group's median and quartiles, or else its mean and standard error."""
    grouped = values.groupby(groups)
    count = grouped.count()
    if statistic == "median":
        found = {"value": grouped.median()}
        for end, share in (("lower", 0.25), ("upper", 0.75)):
            nearest = grouped.quantile(share, "nearest")  # for between two infinite values
            found[end] = grouped.quantile(share).fillna(nearest).where(count > 1)
    else:
        # Squares of errors past 1e154 would overflow. Dividing by a power of two is exact.
        scale = 2.0 ** (np.frexp(values.abs().groupby(groups).max())[1] - 1)
        scaled = (values / groups.map(scale)).groupby(groups)
        spread = (grouped.max() - grouped.min()).where(count > 1)  # if some value is infinite
        found = {"value": scale * scaled.mean(), "error": (scale * scaled.sem()).fillna(spread)}
    return pd.DataFrame(BLANK | found | {"count": count})


def _worst(run: Run, spec: Spec, wanted: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials of each cell's worst point, and the setbacks at all of its points."""
    trials = _trials(run, wanted)
    if spec.excess:
        need = 'excess needs one method with name = "oracle"'
        oracles = _partners(run, wanted, lambda method: method.is_oracle, need)
        trials = _less(trials, _trials(run, oracles))
    if spec.statistic == "success" and spec.target is not None:
        is_met = trials.value.ge if spec.best == "highest" else trials.value.le
        has_failed = trials.status.isin(FAILURES)
        trials["value"] = is_met(spec.target).astype(float).where(trials.value.notna() | has_failed)
        trials["status"] = trials.status.mask(has_failed, "ok")
    setbacks = trials[trials.status != "ok"]
    lateness = (setbacks.status == "missing") + 2 * (setbacks.status == "unpaired")
    setbacks = setbacks.iloc[np.lexsort([lateness, setbacks.point])]
    if not wanted.cell.is_unique:
        grouped = trials.value.groupby(trials.point)
        centres = spec.sign * (grouped.median() if spec.statistic == "median" else grouped.mean())
        worst = centres.fillna(-np.inf).groupby(wanted.cell.to_numpy()).idxmax()
        trials = trials[trials.point.isin(worst)]
    return trials.sort_values("cell", kind="stable", ignore_index=True), setbacks


def _trials(run: Run, wanted: pd.DataFrame) -> pd.DataFrame:
    """A row for each trial of each wanted point: `cell`, `point`, `status` and `value`."""
    count, (columns, names) = run.config["trials"], pd.factorize(wanted.metric)
    point, trial = np.divmod(np.arange(len(wanted) * count), count)
    rows = wanted.case.to_numpy()[point] * count + trial
    values = run.metrics.reindex(columns=names).to_numpy()[rows, columns[point]]
    cell, status = wanted.cell.to_numpy()[point], run.trials.status.to_numpy()[rows]
    return pd.DataFrame({"cell": cell, "point": point, "status": status, "value": values})


def _less(trials: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The differences, trial by trial."""
    differences = trials.value - others.value
    is_unpaired = trials.value.notna() & differences.isna()
    return trials.assign(value=differences, status=trials.status.mask(is_unpaired, "unpaired"))


def _partners(
    run: Run, wanted: pd.DataFrame, is_partner: Callable[[Method], bool], need: str
) -> pd.DataFrame:
    """In place of each case, the one to subtract; of several, the one with the case's options."""
    cases = run.cases[["point", "method"]].reset_index(names="case")
    others = cases[cases.method.map(is_partner)]
    pairs = cases.loc[wanted.case.unique()].merge(others, on="point", suffixes=("", "_other"))
    is_alike = [
        all(own.options.get(key) == other.options.get(key) for key in other.details)
        for own, other in zip(pairs.method, pairs.method_other, strict=True)
    ]
    pairs = pairs[~pairs.case.duplicated(keep=False) | np.array(is_alike, bool)]
    found = wanted.case.map(pairs.drop_duplicates("case", keep=False).set_index("case").case_other)
    if found.isna().any():
        label = run.cases.label[wanted.case[found.isna()].iloc[0]]
        raise InputError(f"{need} to subtract from {label!r}.")
    return wanted.assign(case=found)


def _intervals(
    spec: Spec, level: float, trials: pd.DataFrame, summaries: pd.DataFrame
) -> pd.DataFrame:
    """The two ends for each summary."""
    if spec.statistic == "mean":
        half = student(summaries["count"], level) * summaries.error
        return pd.DataFrame({0: summaries.value - half, 1: summaries.value + half})
    columns = ["own", "other"] if spec.minus and spec.statistic == "success" else ["value"]
    samples = trials[trials.value.notna()].groupby("cell")[columns].agg(list)
    if spec.statistic == "median":
        samples = samples[(summaries["count"] > 1)[samples.index]]
    interval: Any = sign_test if spec.statistic == "median" else newcombe if spec.minus else wilson
    ends = [interval(*sample, level) for sample in samples.to_numpy()]
    return pd.DataFrame(ends, samples.index, [0, 1], dtype=float)
