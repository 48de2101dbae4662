"""Reading a TOML config, with changes from the command line, and checking its top level."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.datasets.files import read_text
from robustcvx.datasets.located import located
from robustcvx.datasets.options import Count, explain
from robustcvx.harness.tasks import TASKS

Tables = Annotated[list[dict[str, Any]], Field(min_length=1)]


class Config(BaseModel):
    """An experiment as it was written, with its grids not yet expanded."""

    model_config = ConfigDict(strict=True, frozen=True)

    task: str = "mean"
    trials: Count = 1
    seed: int = 0
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    threads: Count = 1
    metrics: list[Any] = []
    figure: str = "error"
    data: Tables
    methods: Tables

    @field_validator("data", "methods", mode="before")
    @classmethod
    def _allow_one_table(cls, value: object) -> object:
        return [value] if isinstance(value, dict) else value

    @field_validator("metrics", mode="before")
    @classmethod
    def _allow_one_metric(cls, value: object) -> object:
        return value if isinstance(value, list) else [value]


def read_config(path: Path, changes: Iterable[str] = ()) -> Config:
    """The config in a file, after changes such as "trials=2" or "data.d=[10, 20]"."""
    try:
        document = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"Not valid TOML: {error}.") from None
    for change in changes:
        with located(f"--set {change}"):
            key, equals, value = change.partition("=")
            if not equals:
                raise InputError("Write it as KEY=VALUE, such as trials=2 or data.n=500.")
            _assign(document, key.strip().split("."), _parse_value(value))
    require_known("key", document, Config.model_fields)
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
    names = block.get("worst_over", [])
    return list(map(str, names if isinstance(names, list) else [names]))


def _parse_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()  # a shell strips the quotes from a name


def _assign(node: Any, path: list[str], value: Any) -> None:
    key, *rest = path
    if isinstance(node, list) and not key.isdecimal():
        tables = [item for item in node if isinstance(item, dict)]
        if not tables:
            raise InputError(f"There is no table to hold {key!r}.")
        for table in [table for table in tables if key in table] or tables:
            _assign(table, path, value)
    elif isinstance(node, list) and int(key) >= len(node):
        raise InputError(f"There are only {len(node)} entries, counted from 0.")
    elif not isinstance(node, list | dict):
        raise InputError(f"{node!r} is not a table, so it has no key {key!r}.")
    elif rest:
        _assign(node[int(key)] if isinstance(node, list) else node.setdefault(key, {}), rest, value)
    elif isinstance(node, list):
        node[int(key)] = value
    else:
        node[key] = value
