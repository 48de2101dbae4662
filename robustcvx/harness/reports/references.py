"""Published figures, placed beside our cells."""

from typing import Any

import pandas as pd

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.harness.config.grid import spell
from robustcvx.harness.reports.cases import Run
from robustcvx.harness.reports.frames import as_frame, in_order, varying_axes
from robustcvx.harness.reports.panels import Panel, joined
from robustcvx.harness.reports.selection import on_axis
from robustcvx.harness.reports.specs import Spec


def with_references(run: Run, spec: Spec, panels: list[Panel]) -> tuple[list[Panel], list[str]]:
    """The panels with the spec's references as cells, and a message for each that has no place.

    Raises:
        InputError: A reference has an unknown axis, or fits more than one cell.
    """
    unmatched, figures = [], {}
    for index, reference in enumerate(spec.references):
        with located(f"references.{index}"):
            require_known("axis in at", reference.at, [*run.axes, "exponent"])
            if reference.label and any("method" not in panel.shown for panel in panels):
                raise InputError("Figures with a label of their own need method as an axis.")
            ours = {"method": reference.method} if reference.method else {}
            require_known("method", ours.values(), set(joined(panels).ours.at.method))
            for written, value in reference.points():
                at = {key: on_axis(run, key, one) for key, one in written.items()}
                where = ", ".join(spell(*item) for item in at.items())
                if not (place := _place(at | ours, panels)):
                    unmatched.append(f"references.{index}: No cell has {where}.")
                    continue
                if (key := (*place, reference.label, reference.kind)) in figures:
                    raise InputError(
                        f"Two values are for the same cell, at {where or 'any place'}."
                    )
                name = reference.method or reference.label
                figures[key] = {
                    "method": name,
                    "label": f"{name} ({reference.kind})",
                    "role": reference.kind,
                    "value": value,
                    "source": reference.source,
                    "is_beside": bool(ours),
                }
    panels = list(panels)
    for number in {key[0] for key in figures}:
        own = [key for key in figures if key[0] == number]
        columns: Any = pd.DataFrame([figures[key] for key in own]).to_dict("list")
        panels[number] = panels[number].with_figures([key[1] for key in own], **columns)
    return panels, unmatched


def _place(at: dict[str, Any], panels: list[Panel]) -> tuple[int, int] | None:
    """The panel and the position of the first of our cells that has these settings."""
    places: dict[tuple[Any, ...], tuple[int, int]] = {}
    for number, panel in enumerate(panels):
        for row, cell in enumerate(panel.ours.settings):
            if at.items() <= cell.items():
                places.setdefault((number, *map(cell.get, panel.others)), (number, row))
    if len(places) > 1:
        fitting = as_frame(panels[number].settings[row] for number, row in places.values())
        keys = [key for key in in_order(fitting[varying_axes(fitting)]) if key != "method"]
        raise InputError(f"A value fits {len(places)} cells. Say in `at` which {', '.join(keys)}.")
    return next(iter(places.values()), None)
