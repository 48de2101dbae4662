"""Whether an option is a number or text, read off the function that takes it."""

import inspect
from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin


class Kind(Enum):
    WHOLE = auto()
    REAL = auto()
    NUMBER = auto()  # either of those
    TEXT = auto()
    UNKNOWN = auto()


class Option(NamedTuple):
    kind: Kind = Kind.UNKNOWN
    default: Any = None


EPS = {"eps": Option(Kind.REAL)}


@cache
def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """Each parameter's kind, by its annotation or else its default."""
    parameters = inspect.signature(function).parameters
    return {name: Option(_kind(found), found.default) for name, found in parameters.items()}


def in_its_type(value: Any, kind: Kind) -> Any:
    """1e5 as a whole number and 1 as a real one, so that equal numbers name the same trial."""
    if kind is Kind.WHOLE and type(value) is float and value.is_integer():
        return int(value)
    if kind is Kind.REAL and type(value) is int:
        return float(str(value))  # too many digits give infinity, not an OverflowError
    return value


def _kind(parameter: inspect.Parameter) -> Kind:
    if parameter.annotation is parameter.empty:
        by_default: dict[type, Kind] = {int: Kind.NUMBER, float: Kind.REAL, str: Kind.TEXT}
        return by_default.get(type(parameter.default), Kind.UNKNOWN)
    types = _type_names(parameter.annotation) - {"None", "NoneType"}
    if types == {"int"}:
        return Kind.WHOLE
    if types <= {"int", "float"}:
        return Kind.NUMBER if "int" in types else Kind.REAL
    is_text = types & {"str", "Path", "bool"} and not types & {"int", "float"}
    return Kind.TEXT if is_text else Kind.UNKNOWN


def _type_names(annotation: Any) -> set[str]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, str):
        return {part.strip() for part in annotation.split("|")}
    if origin is Annotated:
        return _type_names(arguments[0])
    if origin is Literal:
        return {type(choice).__name__ for choice in arguments}
    if getattr(origin, "__name__", "").startswith("Union"):
        return {name for argument in arguments for name in _type_names(argument)}
    return {getattr(origin or annotation, "__name__", "")}
