"""A function's keyword-only parameters are its options, and their annotations are the checks."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, PydanticUserError, TypeAdapter, ValidationError

from robustcvx.core.checks import option_names, require_known
from robustcvx.core.errors import InputError
from robustcvx.core.plugin import Plugin

Count: TypeAlias = Annotated[int, Field(ge=1)]
Length: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Finite: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]
LeastVariance: TypeAlias = Annotated[float, Field(gt=0, le=1)]

# These options are numbers that name a class, so a plot draws no curve through them.
CLASS_OPTIONS = frozenset({"digit", "number", "polluter", "sense"})


def checked_options(
    owner: str, function: Callable[..., Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The given options in their declared types. `owner` names the function in messages."""
    if isinstance(function, Plugin):
        function.require_options(given)
    declared = _declared_options(function)
    require_known(f"{owner} option", given, declared)
    for name, (_, required) in declared.items():
        if required and name not in given:
            raise InputError(f"{owner} needs the option {name!r}.")
    return {name: _checked(name, declared[name][0], value) for name, value in given.items()}


def option_schemas(function: Callable[..., Any]) -> dict[str, dict[str, Any]]:
    """The values that each option allows, as a JSON schema."""
    return {name: found.json_schema() for name, (found, _) in _declared_options(function).items()}


def name_and_options(kind: str, written: Any) -> tuple[Any, dict[str, Any]]:
    """From a name alone, or from a table that holds `name` and options."""
    options = dict(written) if isinstance(written, Mapping) else {"name": written}
    if "name" not in options:
        raise InputError(f"The {kind}'s table needs a 'name'; it has {list(options)}.")
    return options.pop("name"), options


def explain(name: str, error: ValidationError) -> InputError:
    """pydantic's first complaint about a value, in one sentence."""
    problem = error.errors()[0]
    return InputError(f"{name} {problem['msg'].removeprefix('Input ')}; got {problem['input']!r}.")


@cache
def _declared_options(function: Callable[..., Any]) -> dict[str, tuple[TypeAdapter[Any], bool]]:
    parameters = inspect.signature(function, eval_str=True).parameters
    return {
        name: (_adapter(option), option.default is option.empty)
        for name, option in parameters.items()
        if name in option_names(function)
    }


def _adapter(option: inspect.Parameter) -> TypeAdapter[Any]:
    """An annotation that pydantic can't check, as a user's function may have, allows anything."""
    if option.annotation is not option.empty and not isinstance(option.annotation, str):
        with suppress(PydanticUserError):
            return TypeAdapter(option.annotation)
    return TypeAdapter(Any)


def _checked(name: str, adapter: TypeAdapter[Any], value: Any) -> Any:
    plain = value.item() if isinstance(value, np.generic) else value
    try:
        return adapter.validate_python(plain, strict=True)
    except ValidationError as error:
        raise explain(name, error) from None
