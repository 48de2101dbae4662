"""The result of `minimize`."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import SolverError
from robustcvx.solvers.conic import Outcome
from robustcvx.sos.bases import full_blocks
from robustcvx.sos.certificate import Certificate
from robustcvx.sos.extraction import points_below
from robustcvx.sos.identity import Identity, total_side
from robustcvx.sos.monomials import locate
from robustcvx.sos.pseudo_expectation import Moments, PseudoExpectation
from robustcvx.sos.solving import Options
from robustcvx.sos.statement import Sparsity, Statement
from robustcvx.sos.terms import Names
from robustcvx.sos.units import Units

_TIGHT_ENOUGH = 1e-5


class Status(StrEnum):
    """What is known about the bound."""

    CERTIFIED = "certified"
    UP_TO_ROUNDING = "up_to_rounding"
    INFEASIBLE = "infeasible"
    NO_PROOF = "no_proof"
    UNCERTIFIED = "uncertified"

    @property
    def message(self) -> str:
        """What the status means, and what to do."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.CERTIFIED: (
        "The bound is proved for the polynomials exactly as they are stored. It is the minimum if "
        "`minimizers` has a point; if not, a higher degree may give a better one."
    ),
    Status.UP_TO_ROUNDING: (
        "The bound is proved for coefficients that differ from the stored ones by rounding error. "
        "The problem is so degenerate that the last digits matter: for an exact proof, give whole "
        "coefficients or add a constraint R² - |x|² ≥ 0."
    ),
    Status.INFEASIBLE: (
        "No point meets the constraints: the certificate proves 0 ≥ 1 from them. Check their signs."
    ),
    Status.NO_PROOF: (
        "No bound has a proof of this degree, as `witness` shows. With constraints, try a "
        "higher degree; without, add a constraint R² - |x|² ≥ 0."
    ),
    Status.UNCERTIFIED: (
        "Neither a proof nor a witness against one was found, so there is no bound; `estimate` "
        "may be on either side of the truth. Add a constraint R² - |x|² ≥ 0."
    ),
}


class Dual(NamedTuple):
    """The moments that came with a proof's solve, one for each monomial of its identity."""

    identity: Identity
    values: Array

    def squares(self) -> Array:
        """E(x²) for each variable, or 1 if the identity doesn't have that monomial."""
        monomials = self.identity.monomials
        found = locate(2 * np.eye(monomials.shape[1], dtype=np.int16), monomials)
        return np.where(found < 0, 1, np.abs(self.values[found]))

    def on_all_monomials(self, statement: Statement) -> Moments | None:
        """None if the proof's basis left out monomials. Those that a symmetry splits off get 0."""
        blocks = full_blocks(statement)
        if total_side(blocks) > total_side(self.identity.blocks):
            return None
        monomials = statement.identity(blocks).monomials
        positions = locate(monomials, self.identity.monomials)
        values = np.where(positions < 0, 0, self.values[positions] / self.values[0])
        return Moments(statement.names, statement.degree, statement.rules, monomials, values)


@dataclass(frozen=True, eq=False)
class Minimum:
    """A lower bound on a polynomial, with its proof.

    Attributes:
        bound: The proved bound: -inf if there is none, and inf if no point is feasible.
        estimate: The solver's own value, which may be on either side of the truth.
        status: What is known. `message` says more.
        certificate: The proof, if there is one.
        witness: With `no_proof`, a linear map L on the monomials that a proof could use. It has
            L(1) = 0 and L(p) < 0, yet is nonnegative on every summand of a proof.
        within_ball: With `uncertified`, the result for the points with |x| ≤ `radius`, if it has
            a bound.
        timed_out: Whether the time limit was reached.
    """

    bound: float
    estimate: float
    status: Status
    certificate: Certificate | None
    _units: Units = field(repr=False)
    _solver: str | None = field(repr=False)
    _dual: Dual | None = field(repr=False)
    witness: Moments | None = field(default=None, repr=False)
    within_ball: "Minimum | None" = field(default=None, repr=False)
    radius: float | None = field(default=None, repr=False)
    timed_out: bool = field(default=False, repr=False)

    @property
    def message(self) -> str:
        """What is known, and what to do next."""
        if self.timed_out and self.status == Status.UNCERTIFIED and not self.within_ball:
            return "The time ran out before there was a proof. Raise `time_limit`."
        parts = [self.status.message]
        if self.may_be_weaker:
            stronger = '"correlative" or ' * (self.sparsity == Sparsity.TERM)
            parts.append(
                f"This holds for a program with {self.sparsity} sparsity, which may be weaker: "
                f'sparsity={stronger}"dense" may prove more, at a higher cost.'
            )
        if self.within_ball:
            parts.append(
                f"The bound {self.within_ball.bound!r} is proved where |x| ≤ {self.radius:g}: see "
                "`within_ball`."
            )
        if math.isfinite(self.bound) and self.timed_out:
            parts.append("The time ran out, so a larger `time_limit` may give a better bound.")
        elif math.isfinite(self.bound) and self.is_loose:
            parts.append(
                f"The solver's own value was {self.estimate:.7g}, so a smaller `tol` or another "
                "`solver` may give a better bound."
            )
        return " ".join(parts)

    @property
    def is_loose(self) -> bool:
        """Whether the bound and the estimate differ within five digits."""
        floor = math.ldexp(1e-3, self._units.target_shift)
        return abs(self.estimate - self.bound) > _TIGHT_ENOUGH * max(abs(self.bound), floor)

    @property
    def names(self) -> Names:
        """The variables, one for each column of `minimizers`."""
        return self._units.original.names

    @property
    def sparsity(self) -> Sparsity:
        """The kind of program that gave the result: "dense", "correlative" or "term"."""
        return self._units.original.sparsity

    @property
    def may_be_weaker(self) -> bool:
        """Whether the program was sparse, and a dense one of its degree might prove more."""
        is_open = self._units.original.may_be_weaker and self.bound < math.inf
        return is_open and not len(self.minimizers)

    @cached_property
    def pseudo_expectation(self) -> Moments | None:
        """The dual solution on all monomials, or None if none is found.

        It is solved for on first use if the proof's basis left out some monomials.
        It minimises E(p). If no proof exists, it has E(p) < 0 instead (book, equation 6.17), or
        E(p) < p(0) where that would take moments too large for the solver.
        """
        if (scaled := self._moments) is None:
            return None
        values = np.ldexp(scaled.values, scaled.monomials @ self._units.shifts)
        return replace(scaled, values=values)

    @cached_property
    def minimizers(self) -> Array:
        """A row for each point found that meets the constraints and attains the bound.

        Both hold to about five digits. There are none if the bound isn't tight, and some may be
        missing if the degree is too low to tell them all apart.
        """
        if not (math.isfinite(self.bound) and self.names and self._moments):
            return np.empty((0, len(self.names)))
        statement = self._units.scaled
        bound = math.ldexp(self.bound, -self._units.target_shift)
        gain = abs(bound - statement.target(np.zeros(len(self.names)), self.names))
        points = points_below(statement, self._moments, bound + 1e-5 * gain + 1e-7)
        return np.ldexp(points, self._units.shifts)

    @cached_property
    def _moments(self) -> Moments | None:
        if self.status == Status.INFEASIBLE:
            return None
        s = self._units.scaled
        if self._dual and (moments := self._dual.on_all_monomials(s)):
            return moments
        import cvxpy as cp

        E = PseudoExpectation.dual_to(s)
        origin = float(s.target(np.zeros(len(s.names)), s.names))
        gain = E(s.target - origin)
        attempts: list[Any] = [] if self.status == Status.NO_PROOF else [(gain, [])]
        if not math.isfinite(self.bound):
            levels = (-max(origin, 0), 0)
            attempts += [(E.trace, [gain <= level - 1 / 16]) for level in levels]
        for objective, limits in attempts:
            problem = cp.Problem(cp.Minimize(objective), E.constraints + limits)
            with suppress(SolverError):
                if Options(self._solver).solve(problem) == Outcome.SOLVED:
                    return E.value
        return None
