"""The summands of a proof, counted before any monomial is listed."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from robustcvx.core.arrays import Indices
from robustcvx.core.errors import TooLargeError
from robustcvx.sos.cliques import Supersets
from robustcvx.sos.identity import Rules
from robustcvx.sos.monomials import count_monomials
from robustcvx.sos.polynomial import Polynomial, constant
from robustcvx.sos.statement import Statement
from robustcvx.sos.weights import Matrix, Product, Weight, occurring

_SMALL = 3_000  # coefficients that products may always add
_FEW, _BLOCKS_EACH = 1_000, 10  # they may add this many blocks, or so many for each other block
_MAX_FORCED = 1_000_000

_count = lru_cache(maxsize=64)(count_monomials)


class Plan(NamedTuple):
    """A block before it is listed: `copies` of `list_monomials(*span)` in some columns."""

    weight: Weight
    columns: Indices
    span: tuple[tuple[int, ...], int, int]
    squared: bool = True
    copies: int = 1

    @property
    def side(self) -> int:
        """The length of the block's z."""
        return self.copies * _count(*self.span)


def coefficient_count(weight: Weight, side: int, squared: bool) -> int:
    """At most how many coefficients a block's map has."""
    factors = weight.factors if isinstance(weight, Product) else [weight]
    terms = math.prod(len(occurring(g).values) for g in factors)
    return terms * (side * (side + 1) // 2 if squared else side)


def planned(statement: Statement) -> list[Plan]:
    """A constraint has a multiplier in each clique that holds it, and else a number."""
    rules, others = Rules.split(statement.names, statement.equalities)
    caps = np.where(rules.discrete, 1, statement.degree)
    caps[statement.vector] = 0
    cliques = [*(statement.cliques or [np.arange(len(caps))]), np.arange(0)]
    cliques_with = Supersets(clique.tolist() for clique in cliques[:-1])
    own_caps = [tuple(caps[clique].tolist()) for clique in cliques]
    length = max(len(statement.vector), 1)

    def plans_for(weight: Weight, squared: bool = True) -> list[Plan]:
        highest = (statement.degree - weight.degree) // (1 + squared)
        containing = cliques_with(statement.columns(weight).tolist()) if highest else []
        copies = length if squared else length * (length + 1) // 2
        copies *= len(weight.entries) if isinstance(weight, Matrix) else 1
        return [
            Plan(weight, cliques[k], (own_caps[k], 0, highest), squared, copies)
            for k in containing or [-1]
        ]

    weights: list[Weight] = [constant(1), *statement.inequalities, *statement.psd]
    plans = [plan for g in weights for plan in plans_for(g)]
    plans += [plan for h in others for plan in plans_for(h, squared=False)]
    # A kind of product is taken whole or not at all, so the constraints' order doesn't matter.
    budget = _MAX_FORCED if statement.products else max(_size(plans), _SMALL)
    most = math.inf if statement.products else len(plans) + max(_BLOCKS_EACH * len(plans), _FEW)
    for kind in _products(statement, cliques_with) if statement.products is not False else ():
        added = []
        for product in kind:
            added += (own := plans_for(product))
            if (budget := budget - _size(own)) < 0 or len(plans) + len(added) > most:
                if statement.products:
                    raise TooLargeError(
                        f"The products of the inequalities would have over {_MAX_FORCED:,} "
                        "coefficients. List those that you need among the inequalities."
                    )
                return plans
        plans += added
    return plans


def _size(plans: Sequence[Plan]) -> int:
    return sum(coefficient_count(plan.weight, plan.side, plan.squared) for plan in plans)


def _products(statement: Statement, cliques_with: Supersets) -> Iterator[Iterator[Product]]:
    """Products within a clique: pairs in the same variables, other pairs, triples and so on."""
    given = sorted(
        (g for g in dict.fromkeys(statement.inequalities) if g.degree), key=lambda g: g.degree
    )
    degrees, members = [g.degree for g in given], dict[int, list[int]]()
    alike: dict[tuple[str, ...], list[int]] = {}
    for k, g in enumerate(given):
        alike.setdefault(g.names, []).append(k)
        for clique in cliques_with(statement.columns(g).tolist()):
            members.setdefault(clique, []).append(k)

    def subsets(items: list[int], count: int, degree: int) -> Iterator[tuple[int, ...]]:
        for k, first in enumerate(items):
            if degrees[first] * count > degree:  # later ones have no lower degree
                return
            rests = (
                subsets(items[k + 1 :], count - 1, degree - degrees[first]) if count > 1 else [()]
            )
            yield from ((first, *rest) for rest in rests)

    def unseen(sets: Sequence[list[int]], count: int) -> Iterator[Product]:
        for own in itertools.chain.from_iterable(subsets(s, count, statement.degree) for s in sets):
            if own not in seen:
                seen.add(own)
                factors: list[Polynomial] = [given[k] for k in own]
                yield Product(tuple(factors))

    seen: set[tuple[int, ...]] = set()
    yield unseen(list(alike.values()), 2)
    for count in range(2, min(statement.degree, len(given)) + 1):
        yield unseen(list(members.values()), count)
