"""Arithmetic in a config, such as "10 * d / eps^2". It is read as a tree and never executed."""

import ast
import math
import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from robustcvx.core.errors import InputError, unknown_name

LONGEST = 400
SPELLINGS = str.maketrans(
    {"^": "**", "²": "**2", "×": "*", "·": "*", "−": "-", "–": "-", "ε": "eps", "\xa0": " "}
)
CONSTANTS = {"pi": math.pi, "e": math.e}


def tidy(number: float) -> float:
    """Without the rounding error that makes 1 / 0.1**2 less than 100."""
    return float(f"{number:.12g}")


FUNCTIONS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "ceil": lambda number: math.ceil(tidy(number)),
    "exp": math.exp,
    "floor": lambda number: math.floor(tidy(number)),
    "ln": math.log,
    "log": math.log,
    "log10": math.log10,
    "log2": math.log2,
    "max": max,
    "min": min,
    "round": lambda number: math.floor(tidy(number) + 0.5),
    "sqrt": math.sqrt,
}
# All of it is done in floats, so a tower of powers overflows at once.
OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda top, bottom: FUNCTIONS["floor"](top / bottom),
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


def evaluate(formula: str, look_up: Callable[[str], float]) -> float:
    """The formula's value, with `look_up` giving that of each name in it."""
    tree = _parsed(formula)
    if tree is None:
        raise InputError(
            "This is neither a number nor a formula. Write decimals with a point, lists in "
            "[brackets] and products with *, as in 0.5 * d / eps^2."
        )
    try:
        value = _value(tree, {name: look_up(name) for name in names_in(formula) or ()})
    except InputError:
        raise
    except ZeroDivisionError:
        raise InputError("It divides by zero.") from None
    except ValueError:
        raise InputError("It takes a root, power or logarithm that doesn't exist.") from None
    except TypeError:
        raise InputError("It gives a function the wrong number of values.") from None
    except OverflowError:
        value = math.inf
    if not math.isfinite(value):
        raise InputError("Its value is too large.")
    return tidy(value)


@lru_cache(maxsize=1024)
def names_in(text: str) -> tuple[str, ...] | None:
    """The names that a formula uses, or None if the text is not one."""
    tree = _parsed(text)
    return None if tree is None else tuple(_names(tree))


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr | None:
    if len(text) > LONGEST:
        return None
    try:
        tree = ast.parse(text.translate(SPELLINGS).strip(), mode="eval").body
        _names(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree


def _names(node: ast.expr) -> list[str]:
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return []
        case ast.Name() | ast.Attribute(value=ast.Name()):
            return [ast.unparse(node)]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            return _names(operand)
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return _names(left) + _names(right)
        case ast.Call(func=ast.Name(), args=arguments, keywords=[]):
            return [name for argument in arguments for name in _names(argument)]
    raise SyntaxError


def _value(node: Any, values: dict[str, float]) -> float:
    match node:
        case ast.Constant():
            return float(node.value)  # type: ignore[arg-type]
        case ast.UnaryOp(op, operand):
            return OPERATORS[type(op)](_value(operand, values))
        case ast.BinOp(left, op, right):
            return float(OPERATORS[type(op)](_value(left, values), _value(right, values)))
        case ast.Call(func=ast.Name(name), args=arguments):
            if name not in FUNCTIONS:
                raise unknown_name("function", name, FUNCTIONS)
            return float(FUNCTIONS[name](*(_value(argument, values) for argument in arguments)))
        case ast.Attribute(value=ast.Name(owner), attr=key):
            return values[f"{owner}.{key}"]
    return values[node.id]
