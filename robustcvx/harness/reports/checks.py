"""Trying a config's tables and figures on its planned trials, before any of them runs."""

from collections.abc import Iterable
from typing import Any

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.harness.reports.columns import OUTCOME_METRICS
from robustcvx.harness.reports.maths import require_valid
from robustcvx.harness.reports.specs import FigureSpec, TableSpec, read_specs
from robustcvx.harness.storage.records import Manifest, Outcome
from robustcvx.harness.trials.trial import Trial

_NOT_RUN = Outcome(status="skipped")


def check_report(
    manifest: Manifest, trials: Iterable[Trial], metrics: list[str], is_reshaped: bool
) -> None:
    """Raise for the first mistake. `metrics` has all that a trial measures.

    If the grid `is_reshaped`, a table written for the original may not fit it. The run is still
    worth having, so that is left for the report to say.
    """
    config: dict[str, Any] = manifest.config
    tables = read_specs(TableSpec, "tables", config["tables"])
    figures = read_specs(FigureSpec, "figures", config["figures"])
    specs: dict[str, TableSpec | FigureSpec] = {f"tables.{i}": one for i, one in enumerate(tables)}
    specs |= {f"figures.{i}": one for i, one in enumerate(figures)}
    for place, spec in specs.items():
        with located(place):
            require_known("metric", spec.metric, [*metrics, *OUTCOME_METRICS])
    if is_reshaped or not specs:
        return
    # These import pandas, which a config with no tables or figures needn't wait for.
    from robustcvx.harness.reports.cases import Run
    from robustcvx.harness.reports.figures import make_chart
    from robustcvx.harness.reports.tables import make_table

    records = {trial.key: trial.record(_NOT_RUN) for trial in trials if trial.number == 0}
    slots = [slot for slot in manifest.slots if slot.key in records]
    run = Run.of(config | {"trials": 1}, slots, records)
    for place, spec in specs.items():
        with located(place):
            require_known("key of labels", spec.labels, [*run.axes, *metrics, *OUTCOME_METRICS])
            made = make_table(run, spec) if isinstance(spec, TableSpec) else make_chart(run, spec)
            if made.unmatched:
                raise InputError(made.unmatched[0])
            for panel in made.panels * spec.maths:
                for label in {*panel.at.method, *panel.at.block} - {None}:
                    require_valid(label)
