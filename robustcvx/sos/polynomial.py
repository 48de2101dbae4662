"""Polynomials with ordinary arithmetic, whose coefficients may be affine in cvxpy variables."""

import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from robustcvx.core.checks import as_vector
from robustcvx.core.errors import InputError
from robustcvx.sos import printing
from robustcvx.sos.calculus import derivative, substituted
from robustcvx.sos.monomials import Exponents, as_exponents, group
from robustcvx.sos.powers import Power, expanded
from robustcvx.sos.terms import (
    ENTRY_BITS,
    Names,
    Terms,
    coefficient_vector,
    keeping_fractions,
    number,
    power,
    product,
    total,
)

_MAX_PENDING = 20_000  # terms are collected in batches, so that a long `sum` is quick

Chain: TypeAlias = "tuple[Terms | Power, Chain | None]"  # the last summand, and those before it

_HOW_TO_CONSTRAIN = "A constraint is given as the polynomial g of g ≥ 0, or h of h = 0."


class Polynomial:
    """Σₖ coefficients[k] · Πⱼ variables[j] ** exponents[k, j]. It never changes.

    Most are written with `variables` and + - * / **. Variables of the same name are the same.

    Args:
        variables: The variables or their names, one for each column of `exponents`.
        exponents: Shape (terms, variables). Repeated rows add up.
        coefficients: Shape (terms,): floats, fractions, or an affine cvxpy expression.

    Example:
        >>> from robustcvx.sos import variables
        >>> x, y = variables("x", 2)
        >>> Polynomial([x, y], [[2, 0], [1, 1], [0, 2]], [1, -2, 1]) == (x - y) ** 2
        True
    """

    __slots__ = ("_chain", "_pending", "_terms")
    _chain: Chain
    _pending: int
    _terms: Terms | None

    def __init__(self, variables: Iterable[Any], exponents: ArrayLike, coefficients: Any) -> None:
        names = as_names(variables)
        table = as_exponents(exponents, len(names))
        slots, unknowns = np.zeros(len(table), np.int64), {}
        values: NDArray[Any] = np.ones(len(table))
        if _is_expression(coefficients) and (coefficients.variables() or coefficients.parameters()):
            is_affine = coefficients.is_affine() and coefficients.is_real()
            if not is_affine or coefficients.size != len(table):
                raise InputError(
                    f"A cvxpy coefficient must be real and affine, with one entry a term; got "
                    f"{coefficients} of shape {coefficients.shape} for {len(table)}."
                )
            key = coefficients.id + 1
            slots += (key << ENTRY_BITS) + np.arange(len(table))
            unknowns = {key: coefficients}
        else:
            known = coefficients.value if _is_expression(coefficients) else coefficients
            values = keeping_fractions(known, as_vector(known, len(table), "coefficients").copy())
        terms = Terms(names, table, np.ones(len(table)), slots, unknowns).with_numbers(values)
        self._chain, self._pending, self._terms = (terms, None), 0, None

    @property
    def terms(self) -> Terms:
        """The arrays behind the polynomial."""
        if self._terms is None:
            parts: list[Terms | Power] = []
            chain: Chain | None = self._chain
            while chain:
                parts.append(chain[0])
                chain = chain[1]
            terms = total(expanded(parts[::-1]))
            terms.exponents.flags.writeable = terms.values.flags.writeable = False
            self._chain, self._pending, self._terms = (terms, None), 0, terms
        return self._terms

    @property
    def names(self) -> Names:
        """The variables that occur, in alphabetical order and then by index."""
        return self.terms.names

    @property
    def exponents(self) -> Exponents:
        """A row for each monomial, and a column for each of `names`."""
        return self.terms.exponents[group(self.terms.exponents)[0]]

    @property
    def coefficients(self) -> Any:
        """One for each row of `exponents`: an array, or a cvxpy expression if any is unknown."""
        if not self.terms.unknowns:
            return self.terms.numbers.copy()
        firsts, ranks = group(self.terms.exponents)
        return coefficient_vector(self.terms, ranks, len(firsts))

    @property
    def degree(self) -> int:
        """The largest degree of a term, and 0 for the zero polynomial."""
        return int(self.terms.exponents.sum(axis=1).max(initial=0))

    @property
    def value(self) -> "Polynomial":
        """The polynomial with its cvxpy coefficients at their current values."""
        known = self.coefficients.value if self.terms.unknowns else self.coefficients
        if known is None:
            raise InputError("The cvxpy coefficients have no value yet. Solve the problem first.")
        return Polynomial(self.names, self.exponents, known)

    def __call__(self, points: ArrayLike, variables: Iterable[Any] | None = None) -> Any:
        """The value at points whose last axis runs over `variables`, by default `names`."""
        names = self.names if variables is None else as_names(variables)
        at = np.atleast_1d(np.asarray(points, float))
        if at.shape[-1] != len(names):
            raise InputError(
                f"A point needs one number for each of ({', '.join(names)}); got shape "
                f"{at.shape}. Pass `variables` to say which variables the numbers are for."
            )
        exponents = self.terms.over(names)
        if self.terms.unknowns:
            exponents = exponents[group(self.terms.exponents)[0]]
        powers = np.ones((*at.shape[:-1], len(exponents)))
        for k, column in enumerate(exponents.T):
            powers *= (at[..., k, None] ** np.arange(column.max(initial=0) + 1))[..., column]
        return powers @ (self.coefficients if self.terms.unknowns else self.terms.values)

    def diff(self, variable: Any) -> "Polynomial":
        """The partial derivative with respect to a variable, or to one of that name."""
        return from_part(derivative(self.terms, *as_names([variable])))

    def subs(self, replacements: Mapping[Any, Any]) -> "Polynomial":
        """The polynomial with variables replaced, all at once, by polynomials or numbers."""
        pairs = zip(as_names(replacements), replacements.values(), strict=True)
        return from_part(substituted(self.terms, {x: constant(p).terms for x, p in pairs}))

    def __add__(self, other: Any) -> Any:
        if (form := self._as_power(other)) and form.exponent == 1:
            return from_part(Power(form.monomials, form.row, form.shift + other))
        return self._combine(other, _add)

    def __mul__(self, other: Any) -> Any:
        if form := self._as_power(other):
            return from_part(form.times(other))
        return self._combine(other, lambda p, q: from_part(product(p.terms, q.terms)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Any) -> Any:
        if self._as_power(other):
            return self + -other
        return self._combine(other, lambda p, q: p + -q)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __neg__(self) -> "Polynomial":
        return from_part((self._as_power(-1) or self.terms).times(-1))

    def __pos__(self) -> "Polynomial":
        return self

    def __truediv__(self, other: Any) -> Any:
        if (form := self._as_power(other)) and other:
            return from_part(form.times(1 / other))
        return self._combine(other, _divide)

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, np.ndarray):
            return np.frompyfunc(self.__pow__, 1, 1)(exponent)
        real: bool = isinstance(exponent, int | numbers.Real)
        if not (real and exponent >= 0 and exponent % 1 == 0):
            raise InputError(f"A power must be a whole number, at least 0; got {exponent!r}.")
        if (form := self._as_power(1)) and form.scale == 1 and exponent:
            return from_part(Power(*form[:3], form.exponent * int(exponent)))
        return from_part(power(self.terms, int(exponent)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polynomial | numbers.Real):
            return NotImplemented
        mine, theirs = self.terms, constant(other).terms
        return mine.names == theirs.names and all(
            np.array_equal(getattr(mine, field), getattr(theirs, field))
            for field in ("numbers", "exponents", "slots")
        )

    def __le__(self, other: object) -> bool:
        raise InputError(f"Polynomials have no order. {_HOW_TO_CONSTRAIN}")

    __ge__ = __gt__ = __lt__ = __le__

    def __hash__(self) -> int:
        terms = self.terms
        return hash((terms.names, terms.values.tobytes()) if terms.names else terms.numbers.sum())

    def __reduce__(self) -> tuple[Any, ...]:
        return from_part, (self.terms,)  # a long chain would pass pickle's depth

    def __float__(self) -> float:
        if self.names or self.terms.unknowns:
            raise TypeError(
                "A polynomial is not a number. cvxpy does not let one stand to the right of its "
                "expressions: for `t * p` write `p * t` or `sos.constant(t) * p`, and for "
                "`t - p` write `sos.constant(t) - p`."
            )
        return float(self.terms.values.sum())

    def __repr__(self) -> str:
        return printing.polynomial(self.terms, printing.TEXT, printing.MAX_SHOWN)

    def latex(self) -> str:
        """The polynomial for LaTeX's maths mode."""
        return printing.polynomial(self.terms, printing.LATEX)

    def _as_power(self, other: object) -> Power | None:
        """This polynomial as an unexpanded power, if it is one and `other` is a plain number."""
        part, earlier = self._chain
        plain = isinstance(part, Power) and not earlier and isinstance(other, float | int)
        return cast(Power, part) if plain else None

    def _combine(self, other: Any, operation: Callable[[Any, Any], Any]) -> Any:
        if isinstance(other, Polynomial):
            return operation(self, other)
        if isinstance(other, np.ndarray):
            return np.frompyfunc(lambda entry: self._combine(entry, operation), 1, 1)(other)
        if isinstance(other, numbers.Real | np.bool_) or _is_expression(other):
            return operation(self, constant(other))
        return NotImplemented


def constant(value: Any) -> Polynomial:
    """A number or a scalar affine cvxpy expression as a polynomial. A polynomial stays itself."""
    if isinstance(value, Polynomial):
        return value
    if not (isinstance(value, numbers.Real | np.bool_) or _is_expression(value)):
        raise InputError(
            f"Expected a polynomial, a number or a cvxpy scalar; got {value!r}. {_HOW_TO_CONSTRAIN}"
        )
    if _is_expression(value):
        return Polynomial((), np.zeros((1, 0), np.int16), value)
    if not (isinstance(value, Fraction) or math.isfinite(value)):
        raise InputError(f"A coefficient must be finite, not NaN or infinite; got {value}.")
    return from_part(number(value))


def as_list(items: Any) -> list[Any]:
    """One item or several, as a list. Text is one item, and so is an array with no axis."""
    if isinstance(items, np.ndarray):
        return list(np.atleast_1d(items))
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def as_names(variables: Iterable[Any]) -> Names:
    """The names of some distinct variables, each given as a polynomial or by name."""
    names = []
    for item in as_list(variables):
        single = isinstance(item, Polynomial) and item.degree == 1 and not item.terms.unknowns
        if not (isinstance(item, str) or (single and item.terms.numbers.tolist() == [1])):
            raise InputError(f"Expected a variable from `sos.variables`; got {item!r}.")
        names.append(item if isinstance(item, str) else item.names[0])
    if len(set(names)) < len(names):
        raise InputError(f"A variable is listed twice in {', '.join(names)}.")
    return tuple(names)


def as_known(items: Any, name: str) -> tuple[Polynomial, ...]:
    """One polynomial or several, none with a cvxpy coefficient."""
    entries: NDArray[Any] = np.array(as_list(items), object)
    if any(isinstance(entry, bool | np.bool_) for entry in entries.ravel()):
        raise InputError(
            f"Expected a polynomial as {name}; got True or False, which is what `==` gives. "
            f"{_HOW_TO_CONSTRAIN}"
        )
    polynomials = tuple(map(constant, entries.ravel()))
    if any(polynomial.terms.unknowns for polynomial in polynomials):
        raise InputError(f"The coefficients of {name} must be numbers, not cvxpy expressions.")
    return polynomials


def _is_expression(value: object) -> bool:
    return "cvxpy" in sys.modules and isinstance(value, sys.modules["cvxpy"].Expression)


def from_part(part: Terms | Power, earlier: "Chain | None" = None, pending: int = 0) -> Polynomial:
    """The polynomial that is a part plus any earlier ones, to be collected when it is needed."""
    polynomial = object.__new__(Polynomial)
    polynomial._chain, polynomial._pending, polynomial._terms = (part, earlier), pending, None
    return polynomial


def _add(left: Polynomial, right: Polynomial) -> Polynomial:
    if left._pending < right._pending:
        left, right = right, left
    part = right.terms if right._pending else right._chain[0]
    if left._pending > _MAX_PENDING:
        left = from_part(left.terms)
    size = 1 if isinstance(part, Power) else 1 + len(part.values)
    return from_part(part, left._chain, left._pending + size)


def _divide(left: Polynomial, right: Polynomial) -> Polynomial:
    if right.names or right.terms.unknowns or right == 0:
        raise InputError(f"A polynomial can be divided only by a non-zero number; got {right}.")
    top, bottom = left.terms, right.terms
    if top.exact is None and bottom.exact is None:
        return from_part(top.with_numbers(top.values / bottom.values))
    return from_part(top.with_numbers(top.fractions / bottom.fractions))
