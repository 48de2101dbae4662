"""Reading a TOML config, with changes from the command line, and checking its top level."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.located import located
from robustcvx.datasets.options import Count, explain
from robustcvx.harness.config.changes import apply_change, as_blocks, changes_in, parse_change
from robustcvx.harness.config.grid import listed
from robustcvx.harness.config.option_types import Kind, in_its_type
from robustcvx.harness.config.toml_text import read_toml
from robustcvx.harness.tasks import TASKS

QUICK = "quick"
MAYBE_FLOAT = BeforeValidator(lambda value: in_its_type(value, Kind.WHOLE))  # such as 1e3
Tables = Annotated[list[dict[str, Any]], Field(min_length=1)]


class Config(BaseModel):
    """An experiment as it was written, with its grids not yet expanded."""

    model_config = ConfigDict(strict=True, frozen=True)

    title: str = ""
    task: str = "mean"
    trials: Annotated[Count, MAYBE_FLOAT] = 1
    seed: Annotated[int, MAYBE_FLOAT] = 0
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    threads: Annotated[Count, MAYBE_FLOAT] = 1
    warm_up: bool = False
    metrics: Annotated[list[Any], BeforeValidator(listed)] = []
    figure: str = "error"
    all_methods: dict[str, Any] = {}
    data: Tables
    methods: Tables
    tables: list[dict[str, Any]] = []
    figures: list[dict[str, Any]] = []


def read_config(path: Path, changes: Iterable[str] = (), size: str | None = None) -> Config:
    """The config in a file, at one of its named sizes, after changes such as "data.d=[10, 20]"."""
    document = read_toml(path)
    sizes = _pop_sizes(document)
    if size is not None and size not in sizes:
        table = size if size == QUICK else f"sizes.{size}"
        raise InputError(f"It has no [{table}] table. Its sizes: {', '.join(sizes) or 'none'}.")
    for key, value in changes_in(sizes[size] if size else {}):
        with located(f"size {size}, {key}"):
            apply_change(document, key, value)
    for change in changes:
        with located(f"--set {change}"):
            apply_change(document, *parse_change(change))
    as_blocks(document)
    require_known("key", document, [*Config.model_fields, QUICK, "sizes"])
    require_keys(document, ["data", "methods"])
    try:
        config = Config.model_validate(document)
    except ValidationError as error:
        raise explain(".".join(map(str, error.errors()[0]["loc"])), error) from None
    require_known("task", [config.task], TASKS)
    return config


def require_keys(table: dict[str, Any], keys: Iterable[str]) -> None:
    """Raise for the first of the keys that the table lacks."""
    for key in keys:
        if key not in table:
            raise InputError(f"The key {key!r} is missing; found {', '.join(table) or 'none'}.")


def worst_over(block: dict[str, Any]) -> list[str]:
    """The axes of a data block over which tables and plots show only the worst case."""
    return list(map(str, listed(block.get("worst_over", []))))


def label_of(table: dict[str, Any]) -> str:
    """A block's or a method's label, which may be empty."""
    label = table.get("label", "")
    if not isinstance(label, str) or any(character < " " for character in label):
        raise InputError(f"label should be one line of text; got {label!r}.")
    return label


def _pop_sizes(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    sizes = document.pop("sizes", {})
    if isinstance(sizes, dict) and QUICK in document:
        sizes[QUICK] = document.pop(QUICK)
    if not (isinstance(sizes, dict) and all(isinstance(one, dict) for one in sizes.values())):
        raise InputError("A size is a table of changes, written [quick] or [sizes.NAME].")
    return sizes
