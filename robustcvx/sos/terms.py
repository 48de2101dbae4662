"""The arrays behind a polynomial, and their sums and products."""

import numbers
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.errors import InputError
from robustcvx.sos.monomials import MAX_EXPONENT, Exponents, group, products, require_memory

Names = tuple[str, ...]
ENTRY_BITS = 32


class Terms(NamedTuple):
    """Σ values[k] · unknown(slots[k]) · names ** exponents[k].

    Slot 0 is the number 1. Any other is an entry of a cvxpy expression: its high bits are the
    expression's key in `unknowns`, and its low bits are the entry. If a Fraction went into the
    polynomial, `exact` has the true values, and `values` their nearest floats.
    """

    names: Names
    exponents: Exponents
    values: Array
    slots: NDArray[np.int64]
    unknowns: Mapping[int, Any]
    exact: NDArray[Any] | None = None

    @property
    def numbers(self) -> NDArray[Any]:
        """The true values: fractions or floats."""
        return self.values if self.exact is None else self.exact

    @property
    def fractions(self) -> NDArray[Any]:
        """The true values as fractions."""
        return as_fractions(_finite(self.values)) if self.exact is None else self.exact

    def with_numbers(self, numbers: NDArray[Any]) -> "Terms":
        """The same monomials with other values: floats, or an array of fractions."""
        exact = numbers if numbers.dtype == object else None
        values = numbers if exact is None else nearest_floats(exact)
        return Terms(self.names, self.exponents, values, self.slots, self.unknowns, exact)

    def take(self, rows: Indices) -> "Terms":
        """Some of the terms."""
        exact = None if self.exact is None else self.exact[rows]
        columns = (self.exponents[rows], self.values[rows], self.slots[rows])
        return Terms(self.names, *columns, self.unknowns, exact)

    def times(self, factors: Any) -> "Terms":
        """Each term times a number, which for fractions must be whole."""
        with np.errstate(over="ignore"):  # `total` names the cause
            return self.with_numbers(self.numbers * factors)

    def over(self, names: Names) -> Exponents:
        """The exponents with a column for each of `names`."""
        if names == self.names:
            return self.exponents
        column = positions(tuple(names))
        if missing := [name for name in self.names if name not in column]:
            raise InputError(f"{missing[0]} is not among the variables {', '.join(names)}.")
        wide = np.zeros((len(self.values), len(names)), np.int16)
        wide[:, [column[name] for name in self.names]] = self.exponents
        return wide


_ONE = Terms((), np.zeros((1, 0), np.int16), np.ones(1), np.zeros(1, np.int64), {})


def number(value: Any) -> Terms:
    """A constant polynomial, which may be zero or not finite until it is collected."""
    values = np.array([value], object if isinstance(value, Fraction) else float)
    return _ONE.with_numbers(values if values.dtype == float else as_fractions(values))


def as_fractions(values: NDArray[Any]) -> NDArray[Any]:
    """A new array of the fractions that some numbers are."""
    return np.asarray(np.frompyfunc(_fraction, 1, 1)(values))


def keeping_fractions(given: Any, floats: Array) -> NDArray[Any]:
    """What was given as fractions, if it has any; otherwise its checked floats."""
    entries = np.asarray(given)
    exact = entries.dtype == object and any(isinstance(e, Fraction) for e in entries.flat)
    return as_fractions(entries).reshape(floats.shape) if exact else floats


def nearest_floats(fractions: NDArray[Any]) -> Array:
    """The fractions as floats, of which the solvers and the quick check need every one."""
    with suppress(OverflowError):
        if np.count_nonzero(values := fractions.astype(float)) == np.count_nonzero(fractions):
            return values
    raise InputError(
        "A fraction, or a coefficient of a product of inequalities, is outside the range of "
        "floats, about 1e-323 to 1e308. Rescale the polynomials."
    )


@lru_cache(maxsize=4)  # a sparse proof asks for the same names once for each block
def positions(names: Names) -> Mapping[str, int]:
    """Where each name stands."""
    return {name: k for k, name in enumerate(names)}


def split_name(name: str) -> tuple[str, int]:
    """("x", 3) for "x[3]", and (name, -1) for a name without an index."""
    stem, bracket, index = name.rpartition("[")
    indexed = bracket and index.endswith("]") and index[:-1].isdecimal()
    return (stem, int(index[:-1])) if indexed else (name, -1)


def all_names(groups: Sequence[Names]) -> Names:
    """The union of some names, in the order that every polynomial keeps."""
    return tuple(sorted(set().union(*groups), key=lambda name: (split_name(name), name)))


def stacked(parts: Sequence[Terms]) -> Terms:
    """The parts' terms one after another, over the names of them all."""
    names = all_names([part.names for part in parts])
    if len(parts) == 1 and names == parts[0].names:
        return parts[0]
    column = positions(names)
    values = np.concatenate([part.values for part in parts])
    slots = np.concatenate([part.slots for part in parts])
    exponents, start = np.zeros((len(values), len(names)), np.int16), 0
    for part in parts:
        stop = start + len(part.values)
        columns = slice(None) if part.names == names else [column[name] for name in part.names]
        exponents[start:stop, columns], start = part.exponents, stop
    unknowns = {key: value for part in parts for key, value in part.unknowns.items()}
    exact = None
    if any(part.exact is not None for part in parts):
        exact = np.concatenate([part.fractions for part in parts])
    return Terms(names, exponents, values, slots, unknowns, exact)


def total(parts: Sequence[Terms]) -> Terms:
    """The sum in its one form: sorted, with no repeated or zero term and no unused variable."""
    terms = stacked(parts)
    if len(terms.values) > 1:
        firsts, ranks = group(terms.exponents, terms.slots)
        if terms.exact is None:
            sums: NDArray[Any] = np.bincount(ranks, terms.values, len(firsts))
        else:
            np.add.at(sums := np.zeros(len(firsts), object), ranks, terms.exact)
        terms = terms.take(firsts).with_numbers(sums)
    if np.count_nonzero(_finite(terms.values)) < len(terms.values):
        terms = terms.take(np.flatnonzero(terms.values))
    if len(used := np.flatnonzero(terms.exponents.any(axis=0))) < len(terms.names):
        names = tuple(terms.names[k] for k in used)
        terms = terms._replace(names=names, exponents=terms.exponents[:, used])
    if terms.unknowns:
        keys = set((terms.slots >> ENTRY_BITS).tolist())
        terms = terms._replace(unknowns={k: v for k, v in terms.unknowns.items() if k in keys})
    return terms


def require_terms(count: int, variables: int) -> None:
    """Refuse a product of so many terms if it is past the limit."""
    require_memory(count * (96 + 10 * variables), f"This product would have {count:,} terms")


def product(left: Terms, right: Terms) -> Terms:
    """The product, with like terms not yet collected."""
    if left.unknowns and right.unknowns:
        raise InputError(
            "Both factors have cvxpy expressions in their coefficients, so the product would "
            "not be affine."
        )
    names = left.names if left.names == right.names else all_names([left.names, right.names])
    require_terms(len(left.values) * len(right.values), len(names))
    exponents = products(left.over(names), right.over(names))
    if exponents.max(initial=0) > MAX_EXPONENT:
        raise InputError(f"Exponents must be at most {MAX_EXPONENT:,}.")
    with np.errstate(over="ignore"):  # `total` names the cause
        values = (left.values[:, None] * right.values).ravel()
    slots = (left.slots[:, None] + right.slots).ravel()
    unknowns = {**left.unknowns, **right.unknowns}
    terms = Terms(names, exponents.astype(np.int16, copy=False), values, slots, unknowns)
    if left.exact is None and right.exact is None:
        return terms
    return terms.with_numbers((left.fractions[:, None] * right.fractions).ravel())


def power(terms: Terms, exponent: int) -> Terms:
    """A power of collected terms, with like terms not yet collected."""
    result = terms if exponent else _ONE
    for step in range(exponent - 1):
        result = product(total([result]) if step else result, terms)
    return result


def coefficient_vector(terms: Terms, rows: NDArray[Any], length: int) -> Any:
    """The terms summed into the given rows: an array, or a cvxpy expression if any is unknown."""
    known = terms.slots == 0
    constant = np.bincount(rows[known], terms.values[known], length).astype(float)
    if not terms.unknowns:
        return constant
    import cvxpy as cp
    from scipy import sparse

    keys = sorted(terms.unknowns)
    entries = [cp.vec(terms.unknowns[key], order="C") for key in keys]
    starts = np.cumsum([0, *(entry.size for entry in entries)])
    key, entry = np.divmod(terms.slots[~known], 1 << ENTRY_BITS)
    cells = (rows[~known], starts[np.searchsorted(keys, key)] + entry)
    spread = sparse.csr_array((terms.values[~known], cells), shape=(length, starts[-1]))
    return spread @ cp.hstack(entries) + constant


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise InputError("A polynomial's coefficients must be finite; one is NaN or infinite.")
    return values


def _fraction(value: Any) -> Fraction:
    # A Fraction of a NumPy integer keeps it as its numerator, which then overflows.
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    return Fraction(float(value))
