"""The best lower bound on a polynomial that has a sum-of-squares proof of a given degree."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from robustcvx.core.checks import as_positive
from robustcvx.core.errors import SolverError, TooLargeError
from robustcvx.solvers.conic import require_semidefinite, solver_name
from robustcvx.sos.bases import pruned, reduced_blocks, without_leading_monomials
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.checking import Verdict, judge
from robustcvx.sos.faces import numerical_face
from robustcvx.sos.identity import total_side
from robustcvx.sos.leading_form import face_from_zeros
from robustcvx.sos.minimum import Dual, Minimum, Status
from robustcvx.sos.polynomial import Polynomial, as_known, constant
from robustcvx.sos.program import Program
from robustcvx.sos.pseudo_expectation import Moments
from robustcvx.sos.rounding import rounded
from robustcvx.sos.singular_minors import face_from_minors
from robustcvx.sos.solving import Options, best_bound, interior_point, is_large
from robustcvx.sos.sparsity import programs
from robustcvx.sos.statement import Statement
from robustcvx.sos.units import Units
from robustcvx.sos.witness import find_witness

_MAX_FACES = 4
_TIGHTEST = 1e-12
_SMALL_CELLS = 2_000


def minimize(
    polynomial: Any,
    degree: int | None = None,
    *,
    inequalities: Iterable[Any] = (),
    equalities: Iterable[Any] = (),
    psd: Iterable[Any] = (),
    products: bool | None = None,
    sparsity: str = "auto",
    solver: str | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
) -> Minimum:
    """The largest t with p - t = σ₀ + Σ σⱼgⱼ + Σ qₖhₖ and each σ a sum of squares (book 6.6.2).

    `bound` comes from a proof that is checked after the solve. So it is at most p wherever gⱼ ≥ 0
    and hₖ = 0, whatever the solver and its tolerance.

    Args:
        polynomial: p.
        degree: The most that a summand may have; even. By default the least that is possible.
        inequalities: The gⱼ.
        equalities: The hₖ.
        psd: Symmetric arrays of polynomials, each a constraint M ⪰ 0.
        products: Whether products of the inequalities count as inequalities too, where the degree
            allows. By default they do as far as they keep the program small.
        sparsity: "dense", "correlative" or "term". With "auto", a much smaller sparse program is
            tried first, and a larger one follows unless a point attains the bound or it is slow.
        solver: Any installed cvxpy solver of SDPs. By default Clarabel, or our own ADMM if the
            Gram matrices are large.
        tol: The solver's tolerance. A looser one gives a weaker bound. By default 1e-9.
        time_limit: Seconds after which solving stops, and the best bound so far is proved.

    Raises:
        SolverError: The named solver doesn't run, as when it has no licence.
        TooLargeError: The program would not fit in memory.

    Example:
        >>> from robustcvx import sos
        >>> x = sos.variables("x")
        >>> found = minimize(x**4 - 2 * x**2)
        >>> print(f"{found.bound:.5f}", found.status, found.minimizers.round(3).tolist())
        -1.00000 certified [[-1.0], [1.0]]
    """
    (target,) = as_known(constant(polynomial), "the objective")
    statement = Statement.checked(target, degree, inequalities, equalities, psd, products)
    if solver is not None:
        require_semidefinite(solver := solver_name(solver))
    options = Options(
        solver,
        None if tol is None else as_positive(tol, "tol"),
        math.inf if time_limit is None else as_positive(time_limit, "time_limit"),
    )
    results: list[Minimum] = []
    for program in programs(statement, sparsity):
        if results and (options.seconds_left <= 0 or not results[-1].may_be_weaker):
            break
        results.append(_best(program, options))
    found = max(reversed(results), key=lambda result: result.bound)
    if found.status == Status.UNCERTIFIED and options.seconds_left > 0:
        found = _with_ball(found, options)
    return replace(found, timed_out=options.seconds_left <= 0)


def _best(statement: Statement, options: Options) -> Minimum:
    """The best result of the attempts, which end at the first that more work would not improve."""
    results = []
    for units in _attempts(statement):
        results.append(found := _minimum(units, options))
        if options.tol is None and options.solver != "SCS" and _has_lost_digits(found):
            results.append(_minimum(units, replace(options, tol=_TIGHTEST)))
        is_refuted = found.status == Status.NO_PROOF and units.original.degree == statement.degree
        if is_refuted and not any(result.certificate for result in results):
            return found
        if options.seconds_left <= 0 or found.bound == math.inf:
            break
        if found.certificate and (
            options.tol or not found.is_loose or is_large(found.certificate.blocks)
        ):
            break
    return max(results, key=lambda result: result.bound)


def _with_ball(found: Minimum, options: Options) -> Minimum:
    """The result, with a bound on a ball that has twice the radius of the solver's moments."""
    statement, dual = found._units.original, found._dual
    count = len(statement.names)
    squares = np.ones(count) if dual is None else dual.squares()
    length = math.hypot(*np.ldexp(np.sqrt(squares), found._units.shifts))
    radius = 2.0 ** math.ceil(math.log2(max(2 * length, 2.0 ** found._units.shifts.min(initial=0))))
    balls = [  # each holds on the whole ball, and keeps a sparse program sparse
        Polynomial(
            [statement.names[k] for k in clique],
            2 * np.eye(len(clique) + 1, len(clique), dtype=np.int16),
            [*[-1.0] * len(clique), radius * radius],
        )
        for clique in statement.cliques or [np.arange(count)]
    ]
    with suppress(TooLargeError):
        inside = _best(replace(statement, inequalities=(*statement.inequalities, *balls)), options)
        if math.isfinite(inside.bound):
            return replace(found, within_ball=inside, radius=radius)
    return found


def _attempts(statement: Statement) -> Iterator[Units]:
    """Balanced units, then the user's; then lower degrees, whose proofs are proofs as well."""
    units = Units.balanced(statement)
    yield units
    if units.shifts.any():
        yield Units(statement, np.zeros_like(units.shifts))
    if not statement.constrained:  # its basis follows from the target, whatever the degree
        return
    least = Statement.checked(statement.target, None, statement.constraints, ())
    for degree in range(statement.degree - 2, least.degree - 1, -2):
        yield replace(units, original=replace(statement, degree=degree))


def _has_lost_digits(found: Minimum) -> bool:
    """Whether a small program's bound is clearly not zero, yet tiny next to the coefficients."""
    small = found.certificate and sum(v.size for v in found.certificate.unknowns) <= _SMALL_CELLS
    return bool(small) and 1e-7 < math.ldexp(abs(found.bound), -found._units.target_shift) < 1e-3


def _minimum(units: Units, options: Options) -> Minimum:
    estimate, proof, dual = _prove(units, options, math.inf)
    found = Minimum(-math.inf, estimate, Status.UNCERTIFIED, None, units, options.solver, dual)
    if estimate == math.inf:  # believed only with a proof that 0 ≥ 1 on the feasible set
        empty = replace(units, original=replace(units.original, target=constant(0)))
        proof = _prove(empty, replace(options, tol=None), 1e4)[1]
        if proof and proof.bound > 0 and _status(proof) == Status.CERTIFIED:
            return replace(found, bound=math.inf, status=Status.INFEASIBLE, certificate=proof)
    elif proof and (status := _status(proof)) != Status.UNCERTIFIED:
        return replace(found, bound=proof.bound, status=status, certificate=proof)
    elif not math.isfinite(estimate) and (witness := _witness(units, options)):
        return replace(found, estimate=-math.inf, status=Status.NO_PROOF, witness=witness)
    return found


def _witness(units: Units, options: Options) -> Moments | None:
    """Sought before any facial reduction, since a face is only a guess."""
    statement = units.scaled
    identity = statement.identity(reduced_blocks(statement, free_constant=True))
    if (values := find_witness(identity, options)) is None:
        return None
    values = np.ldexp(values, identity.monomials @ units.shifts)
    return Moments(statement.names, statement.degree, identity.rules, identity.monomials, values)


def _prove(
    units: Units, options: Options, ceiling: float
) -> tuple[float, Certificate | None, Dual | None]:
    """The solver's value and dual, and a proof from the first face of the cone with an interior."""
    statement, estimate, dual = units.scaled, math.nan, None
    blocks = reduced_blocks(statement, free_constant=True)
    blocks = (
        face_from_zeros(statement, blocks, units.shifts)
        or face_from_minors(statement, blocks, units.shifts)
        or blocks
    )
    unit = math.ldexp(1, units.target_shift)
    for _ in range(_MAX_FACES):
        program = Program(statement.identity(blocks))
        try:
            value, optimum, moments, inner = best_bound(program, options, ceiling, unit)
            if optimum is None:
                return value if math.isnan(estimate) else estimate, None, dual
            estimate = value * unit
            if dual is None and moments is not None:
                dual = Dual(program.identity, moments)
            if point := rounded(program, options, optimum, inner):
                proof = statement.certificate(point.bound, blocks, point.unknowns)
                return estimate, units.restored(proof), dual
            face = without_leading_monomials(statement, blocks)
            if total_side(face) < total_side(blocks):
                blocks = pruned(statement, face, free_constant=True)
                continue
            inner = interior_point(program, replace(options, tol=None), optimum.bound, 1)
            if not (blocks := numerical_face(program.identity, *inner, units.shifts)):
                break
        except SolverError:
            break
    return estimate, None, dual


def _status(proof: Certificate) -> Status:
    """Judged on the certificate as the user gets it."""
    verdict = judge(proof.identity(), proof.bound, proof.unknowns)
    if verdict == Verdict.TO_ROUNDING:
        try:
            return Status.CERTIFIED if proof.verify(exact=True) else Status.UP_TO_ROUNDING
        except TooLargeError:
            return Status.UP_TO_ROUNDING
    return Status.CERTIFIED if verdict == Verdict.PROVED else Status.UNCERTIFIED
