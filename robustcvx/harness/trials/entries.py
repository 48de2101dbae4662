"""A config's tables of methods, expanded to the labelled rows of its report."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError, SolverError, TooLargeError
from robustcvx.datasets.located import located
from robustcvx.harness.config.grid import (
    ZIP,
    digest,
    expand,
    representatives,
    spell,
    varying,
    zipped,
)
from robustcvx.harness.config.schema import label_of, require_keys
from robustcvx.harness.config.scope import WrittenSettings
from robustcvx.harness.tasks import ORACLE, Task
from robustcvx.harness.trials.data_points import DataPoint
from robustcvx.harness.trials.methods import Method
from robustcvx.harness.user_code.functions import blamed_on

SHARED = "all_methods"
Use: TypeAlias = tuple[str, Method, DataPoint]  # with the method's place in the config


class Entry(NamedTuple):
    """A row of the report. Its method's options may still be formulas."""

    place: str
    label: str
    method: Method


class Call(NamedTuple):
    """An entry's method at one data setting, and the formulas that its options came from."""

    method: Method
    formulas: dict[str, str]


def read_entries(
    task: Task, tables: list[dict[str, Any]], shared: dict[str, Any], folder: Path
) -> list[Entry]:
    """Each distinct method, with those of the shared options that it takes."""
    entries, offered = {}, {ZIP}
    named = cache(lambda name: Method.named(task, name, folder))
    with located(SHARED):
        shared_grid = expand(shared)
    for index, table in enumerate(tables):
        place = f"methods.{index}"
        with located(place):
            require_keys(table, ["name"])
            if not any("label" in group for group in zipped(table)):
                label_of(table)
            for options in expand(table):
                label = label_of(options)
                options.pop("label", None)
                bare = named(str(options.pop("name")))
                for method, names in _with_shared(task, bare, options, shared_grid, folder):
                    offered.update(names)
                    entry = Entry(place, label or method.name, method)
                    entries[digest(entry.label, method.name, method.settings)] = entry
    with located(SHARED):
        require_known("option of these methods", shared, offered)
    return _with_distinct_labels(list(entries.values()))


def calls_of(task: Task, entries: list[Entry], points: list[DataPoint]) -> list[list[Call]]:
    """Each entry at each data setting. A few of each kind have been tried, as a check."""
    givens = [repr(point.given) for point in points]
    calls, uses = [], []
    for entry in entries:
        with located(entry.place):
            calls.append(_calls(entry.method, points, givens))
        first = {id(call): (call, point) for call, point in zip(calls[-1], points, strict=True)}
        uses += [(entry.place, call.method, point) for call, point in first.values()]
    for place, method, point in _representative(uses):
        told = ", ".join(spell(*item) for item in point.given.items())
        with located(f"{place} (given {told})" if told else place):
            method.try_options(task)
    at, narrowest = min(enumerate(points), key=lambda item: item[1].shape[1])
    pairs = zip(entries, calls, strict=True)
    for place, method, _ in _representative(
        [(e.place, row[at].method, narrowest) for e, row in pairs]
    ):
        if method.relaxation:
            refusals = suppress(SolverError, TooLargeError)  # each trial reports its own
            with located(place), blamed_on(method.user_code), refusals:
                method.relaxation.try_solving(narrowest.shape[1])
    return calls


def _calls(method: Method, points: list[DataPoint], givens: list[str]) -> list[Call]:
    """Settings at which the method has the same options share one `Call`."""
    tables = method.tables
    is_fixed = not any(t.may_be_formula(key) for t in tables.values() for key in t.written)
    distinct, calls, call = {}, [], Call(method, {})
    for point, key in zip(points, givens, strict=True):
        if not is_fixed:
            call = _with_formulas_evaluated(method, tables, point)
            key += repr(call.method.settings)
        if key not in distinct:
            distinct[key] = Call(call.method.with_given(point.given), call.formulas)
        calls.append(distinct[key])
    return calls


def _representative(uses: list[Use]) -> list[Use]:
    flat = [{"": (place, method.name), **method.settings} for place, method, _ in uses]
    return [uses[index] for index in representatives(flat)]


def _with_formulas_evaluated(
    method: Method, tables: dict[str, WrittenSettings], point: DataPoint
) -> Call:
    scope = point.scope.with_tables(tables)
    found = method.with_values({owner: scope.values(owner) for owner in tables})
    return Call(found, scope.formulas_in(found.settings))


def _with_shared(
    task: Task, bare: Method, options: dict[str, Any], grid: list[dict[str, Any]], folder: Path
) -> Iterator[tuple[Method, list[str]]]:
    """The method at each point of the shared grid, and the names of all that it could take."""
    for point in grid:
        names = bare.takes(task, point | options, folder)
        taken = {key: point[key] for key in point if key in names and key not in options}
        yield bare.checked(options | taken, folder), names


def _with_distinct_labels(entries: list[Entry]) -> list[Entry]:
    """The entries, labelled with whatever sets each apart from others of the same label."""
    settings = [{"name": entry.method.name, **entry.method.settings} for entry in entries]
    by_label = defaultdict(list)
    for entry, own in zip(entries, settings, strict=True):
        by_label[entry.label].append(own)
    keys = {label: varying(group) for label, group in by_label.items()}
    labelled = []
    for entry, own in zip(entries, settings, strict=True):
        details = ", ".join(spell(key, own[key]) for key in keys[entry.label] if key in own)
        labelled.append(entry._replace(label=f"{entry.label} ({details})") if details else entry)
    counts = Counter(entry.label for entry in labelled)
    for place, label, method in labelled:
        if counts[label] > 1 or (label == ORACLE and method.name != ORACLE):
            raise InputError(f"{place}: The label {label!r} is taken. Choose another.")
    return labelled
