"""Changes to a config: `--set KEY=VALUE`, and a size's table of the same."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from robustcvx.core.errors import InputError, unknown_name
from robustcvx.harness.config.grid import listed

NAMED = ("attack", "relaxation", "methods", "metrics")  # a name alone stands for { name = ... }
_TOKEN = re.compile(r"""("[^"]*"|'[^']*'|[\w.]+\s*=)|(?!\s)(?:\([^()]*\)|[^,=\[\]{}])+""")


def parse_change(change: str) -> tuple[str, Any]:
    """The key and the value of "KEY=VALUE". No value at all is None."""
    key, equals, text = (part.strip() for part in change.partition("="))
    if not (equals and key):
        raise InputError("Write it as KEY=VALUE, such as trials=2 or data.n=500.")
    if re.search("[\ud800-\udfff]", change):  # Python's stand-ins for undecodable bytes
        raise InputError("It is not text in this terminal's encoding. Write it in the config.")
    value = _toml_value(text)
    if value is None and text.startswith(("[", "{")):
        value = _toml_value(_TOKEN.sub(_with_quotes, text))
        if value is None:
            raise InputError('This is no list or table, such as [1, 2] or { name = "shell" }.')
    return key, (text or None) if value is None else value  # a shell strips a name's quotes


def changes_in(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A size's changes. TOML reads `data.n = 5` as a table in a table, which is undone here."""
    for key, value in table.items():
        is_whole = "." in key or key.endswith(("+", "-"))
        if type(value) is not dict or is_whole or (key in NAMED and "name" in value):
            yield key, value
        else:
            yield from ((f"{key}.{rest}", inner) for rest, inner in changes_in(value))


def apply_change(document: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key, or remove it if the value is None. "key+" adds items, "key-" drops them."""
    sign = key[-1] if key.endswith(("+", "-")) else ""
    *path, last = key.removesuffix(sign).strip().split(".")
    as_blocks(document)
    places = list(_places(document, [*path, last], ""))
    for holder, at in reversed(places):  # so that a removal moves none of the others
        is_there = isinstance(holder, list) or at in holder
        old = listed(holder[at]) if is_there else []
        if value is None and not is_there:
            raise InputError(f"There is no {at!r} to remove; found {', '.join(holder) or 'none'}.")
        if value is None:
            del holder[at]
        elif sign == "+":
            holder[at] = old + listed(deepcopy(value))
        else:
            holder[at] = _without(old, listed(value)) if sign else deepcopy(value)


def as_blocks(document: dict[str, Any]) -> None:
    """Make `data` and `methods` lists of tables, however they were written."""
    if isinstance(document.get("data"), dict):
        document["data"] = [document["data"]]
    if "methods" in document:
        document["methods"] = [_as_table(item) for item in listed(document["methods"])]


def _places(node: Any, path: list[str], parent: str) -> Iterator[tuple[Any, Any]]:
    """Each list or table that the path ends in, with the index or key there."""
    key, *rest = path
    if isinstance(node, list) and not (picks := _picked(node, key, parent)):
        for table in _holders(node, path, parent):
            yield from _places(table, path, parent)
        return
    if not isinstance(node, list | dict):
        raise InputError(f"{node!r} is not a table, so it has no key {key!r}.")
    holder: Any = node
    name = parent if isinstance(node, list) else key
    for at in picks if isinstance(node, list) else [key]:
        if not rest:
            yield holder, at
            continue
        child = holder[at] if isinstance(node, list) else holder.setdefault(at, {})
        holder[at] = _as_table(child) if name in NAMED else child
        if rest[0] == "0" and not isinstance(holder[at], list):
            holder[at] = [holder[at]]
        yield from _places(holder[at], rest, name)


def _picked(items: list[Any], key: str, parent: str) -> list[int]:
    """The items that a step of a path means by their index, label or name."""
    if re.fullmatch(r"-?[0-9]+", key):
        if not -len(items) <= int(key) < len(items):
            raise InputError(
                f"There are only {len(items)} entries, counted from 0. To add one, use +=."
            )
        return [int(key)]
    for index, item in enumerate(items):
        names = item.get("name") if parent == "methods" and isinstance(item, dict) else None
        if isinstance(names, list) and key in names and len(names) > 1:
            raise InputError(f"{key} shares methods.{index} with others. Give it its own table.")
    return [index for index, item in enumerate(items) if _is_called(item, key)]


def _holders(items: list[Any], path: list[str], parent: str) -> list[dict[str, Any]]:
    """The tables that have most of the path already: all of them, if none has any of it."""
    if parent in NAMED and not any(isinstance(item, dict) for item in items):
        items[:] = map(_as_table, items)
    tables = [item for item in items if isinstance(item, dict)]
    if not tables:
        raise InputError(f"There is no table to hold {path[0]!r}.")
    deepest = max(_depth(table, path) for table in tables)
    if not deepest and parent == "methods" and len(path) > 1 and path[0] not in NAMED:
        names = [str(name) for table in tables for name in listed(table.get("name", []))]
        raise unknown_name("method of this config", path[0], names)
    return [table for table in tables if _depth(table, path) == deepest]


def _depth(node: Any, path: list[str]) -> int:
    """How many steps of the path exist already."""
    if path and isinstance(node, list):
        named = [1 + _depth(item, path[1:]) for item in node if _is_called(item, path[0])]
        indexed = int(path[0].isdecimal() and int(path[0]) < len(node))
        return max([indexed, *named, *(_depth(item, path) for item in node)])
    has_key = path and isinstance(node, dict) and path[0] in node
    return 1 + _depth(node[path[0]], path[1:]) if has_key else 0


def _without(items: list[Any], unwanted: list[Any]) -> list[Any]:
    for one in unwanted:
        kept = [_less(item, one) for item in items if item != one and not _is_called(item, one)]
        if kept == items:
            raise InputError(f"There is no {one!r} to drop.")
        items = kept
    return items


def _less(item: Any, name: Any) -> Any:
    """A table of several methods without this one."""
    if isinstance(item, dict) and isinstance(item.get("name"), list):
        return item | {"name": [other for other in item["name"] if other != name]}
    return item


def _is_called(item: Any, name: Any) -> bool:
    table = _as_table(item)
    return isinstance(table, dict) and [name] in (
        listed(table.get("name")),
        listed(table.get("label")),
    )


def _as_table(item: Any) -> Any:
    return {"name": item} if isinstance(item, str) else item


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return None


def _with_quotes(match: re.Match[str]) -> str:
    """A bare word as a TOML string. Keys, strings and numbers stay as they are."""
    word = match[0].strip()
    return match[0] if match[1] or _toml_value(word) is not None else f"'{word}'"
