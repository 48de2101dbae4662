"""Which programs to try for a statement: sparse by terms, sparse by variables, or dense."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from robustcvx.core.checks import require_known
from robustcvx.core.errors import TooLargeError
from robustcvx.sos.bases import full_blocks, planned_sides
from robustcvx.sos.cliques import merged, variable_cliques
from robustcvx.sos.identity import Block
from robustcvx.sos.monomials import LARGE_SIDE
from robustcvx.sos.statement import Sparsity, Statement

_SMALL_SIDE = 30  # such a block is solved at once, so splitting it gains nothing
_SAVING = 10  # a sparse program must have a sum of cubed sides this many times smaller
_SLOW_SECONDS = 30


def programs(statement: Statement, sparsity: str) -> list[Statement]:
    """Those worth trying, the cheapest first; the last is the one that was asked for, if any.

    With "auto", a slow program is left out if there is a much smaller one.
    """
    chosen, is_auto = _requested(statement, sparsity), sparsity == "auto"
    if not is_auto and chosen.sparsity != Sparsity.TERM:
        return [chosen]
    sequence = [(chosen, planned_sides(chosen))]
    if max(sequence[0][1]) > _SMALL_SIDE:
        for weaker, sides in _weaker(chosen) if is_auto else _by_terms(chosen):
            last, stronger = sequence[-1]
            is_alike = weaker.sparsity == last.sparsity == Sparsity.TERM
            if is_alike and not weaker.few_monomials:
                sequence[-1] = (weaker, sides)  # the same program, with its true sides
            elif is_auto and _seconds(sides) > max(1, _seconds(stronger)):
                continue  # many overlapping blocks can take longer than one large one
            elif (2 if is_alike else _SAVING) * _work(sides) <= _work(stronger):
                if is_auto and _seconds(stronger) > _SLOW_SECONDS:
                    sequence.pop()
                sequence.append((weaker, sides))
    return [own for own, _ in reversed(sequence)]


def first_fitting(
    statement: Statement, sparsity: str, listed: Callable[[Statement], list[Block]]
) -> tuple[Statement, list[Block]]:
    """The program that was asked for or, for "auto", the strongest that fits; and its blocks."""
    chosen = _requested(statement, sparsity)
    try:
        return chosen, listed(chosen)
    except TooLargeError:
        for weaker, _ in _weaker(chosen) if sparsity == "auto" else ():
            with suppress(TooLargeError):
                blocks = listed(weaker)
                if weaker.may_be_weaker:
                    warnings.warn(
                        f"The dense program would not fit in memory, so this one uses "
                        f"{weaker.sparsity} sparsity and may be weaker. To accept that, pass "
                        f'sparsity="{weaker.sparsity}".',
                        stacklevel=3,
                    )
                return weaker, blocks
        raise


def _requested(statement: Statement, sparsity: str) -> Statement:
    require_known("sparsity", [str(sparsity)], ["auto", *map(str, Sparsity)])
    if sparsity == "auto":
        return _lossless(statement)
    return statement if sparsity == Sparsity.DENSE else _on_cliques(statement, Sparsity(sparsity))


def _on_cliques(statement: Statement, sparsity: Sparsity) -> Statement:
    return replace(statement, sparsity=sparsity, cliques=variable_cliques(statement))


def _lossless(statement: Statement) -> Statement:
    """The cheaper of the dense program and a correlative one that loses nothing."""
    if max(sides := planned_sides(statement)) > _SMALL_SIDE:
        sparse = _on_cliques(statement, Sparsity.CORRELATIVE)
        if sparse.may_be_weaker:
            sparse = replace(sparse, cliques=merged(sparse.cliques))
        if not sparse.may_be_weaker and _SAVING * _work(planned_sides(sparse)) <= _work(sides):
            return sparse
    return statement


def _weaker(statement: Statement) -> Iterator[tuple[Statement, list[int]]]:
    """The sparser programs, each with the sides of its blocks."""
    sparse = _on_cliques(statement, Sparsity.CORRELATIVE)
    yield sparse, (sides := planned_sides(sparse))
    if max(sides) > _SMALL_SIDE:
        yield from _by_terms(sparse)


def _by_terms(statement: Statement) -> Iterator[tuple[Statement, list[int]]]:
    for few in (False, True):
        sparse = replace(statement, sparsity=Sparsity.TERM, few_monomials=few)
        with suppress(TooLargeError):
            yield sparse, [block.side for block in full_blocks(sparse) if block.squared]


def _work(sides: list[int]) -> int:
    return sum(side**3 for side in sides)


def _seconds(sides: list[int]) -> float:
    """About how long one solve takes: by ADMM if a block is large, and else by Clarabel."""
    if max(sides) > LARGE_SIDE:
        return _work(sides) / 4e6 + len(sides) / 20
    return sum(side**4 for side in sides) / 3e5
