"""From a user's cvxpy constraints to an oracle, or to an error in their terms."""

import warnings
from collections.abc import Callable
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from robustcvx.core.arrays import Array
from robustcvx.core.errors import InputError, RobustcvxError, SolverError, TooLargeError
from robustcvx.relaxations.answers import Maximum
from robustcvx.solvers.compiled_set import compiled
from robustcvx.solvers.conic import NoOptimumError, Outcome
from robustcvx.solvers.dual_bound import in_units
from robustcvx.solvers.matrix_set import MatrixSet
from robustcvx.solvers.splitting import Iterate

if TYPE_CHECKING:
    import cvxpy as cp

MAX_SIDE = 2000
EXACT = 1e-5  # relative gaps
ROUGH = 2e-3
_DECIDED = 0.05  # the gap that will do once both bounds are on one side of the level
_NEGATIVE = 5e-3  # of a witness's size; anything less may be the solver's error
_NEGATIVITY_TRIALS = 3


class StatedSet:
    """A witness set of one side, checked and compiled."""

    def __init__(self, name: str, statement: "Callable[[cp.Variable], Any]", side: int) -> None:
        import cvxpy as cp

        self._subject = f"The relaxation {name}, for H of shape ({side}, {side}),"
        if side > MAX_SIDE:
            raise TooLargeError(
                f"{self._subject} is too large for a conic solver; the limit is a side of "
                f"{MAX_SIDE}. Subclass Relaxation and give it a `maximize` of its own."
            )
        H = cp.Variable((side, side), symmetric=True, name="H")
        self._statement = statement
        A, b, cones = compiled(H, self.constraints_on(H))
        if np.isnan(b).any() or not np.isfinite(A.data).all():
            raise self._error("has a constant that is NaN, or multiplies a variable by infinity")
        try:
            self._set = MatrixSet(side, A, b, cones)
            self._check(side)
        except NoOptimumError as error:
            if error.outcome == Outcome.INFEASIBLE:
                raise self._error("is empty: no H meets all of its constraints") from None
            raise self._error(
                "is unbounded, so its scores have no maximum. Most sets need both H >> 0 and a "
                "limit such as cp.trace(H) <= 1"
            ) from None

    def maximize(
        self, S: Array, level: float | None = None, tol: float = EXACT, start: Iterate | None = None
    ) -> Maximum:
        """Refine until the bounds are within `tol`, or are close and on one side of `level`.

        The solve goes on from `start`, and leaves its last point there.
        """
        if not S.any():  # a solver's rounding would exceed the threshold of identical rows, 0
            any_witness = self.maximize(np.eye(len(S)), tol=_DECIDED).witness
            return Maximum(any_witness, 0.0, 0.0, _bound_at_zero)
        floor = 1e-7 * self._set.largest_trace * np.abs(in_units(S, self._set.units)).max()
        witness, bound, lower, upper = None, None, -np.inf, np.inf
        for x, y, is_psd in self._set.points(S, tol, start):
            if (value := (proof := self._set.bound(y))(S)) < upper:
                bound, upper = proof, value
            # In a set with no interior, a witness is only nearly feasible and can pass the bound.
            if (H := self._set.witness(S, x, is_psd)) is not None:
                value = float(np.vdot(S, H))
                is_closer = lower < value <= upper or abs(upper - value) < abs(upper - lower)
                if is_closer or witness is None:
                    witness, lower = H, value
            is_decided = level is not None and (upper <= level or lower > level * (1 + ROUGH))
            if bound and abs(upper - lower) <= max(tol, _DECIDED * is_decided) * abs(upper) + floor:
                break
        if bound is None and self._set.largest_slack == np.inf:
            raise self._error(
                "may be unbounded in one of its own variables. Certificates need a bound on each, "
                "however loose, such as cp.norm(t) <= 100"
            )
        if witness is None or bound is None:
            missing = "feasible point" if witness is None else "bound"
            raise SolverError(f"{self._subject} got no {missing} from its solver. Rescale it.")
        if upper - lower > max(tol, _DECIDED) * abs(upper) + floor:
            message = f"{self._subject} was solved only to [{lower:.4g}, {upper:.4g}]. Rescale it."
            warnings.warn(message, stacklevel=2)
        return Maximum(witness, min(lower, upper), upper, bound)

    @property
    def digest(self) -> str:
        """A hash of the compiled constraints, which is the same in every process."""
        import joblib

        return str(joblib.hash((astuple(self._set.form), self._set.units)))

    def constraints_on(self, H: "cp.Variable") -> "list[cp.Constraint]":
        """The statement's constraints, as a checked list."""
        import cvxpy as cp

        try:
            given = self._statement(H)
            constraints = [given] if isinstance(given, cp.Constraint) else given
            constraints = list(constraints) if hasattr(constraints, "__next__") else constraints
        except RobustcvxError:
            raise
        except Exception as error:
            raise self._error(
                f"raised {type(error).__name__}: {error}. H has one row and column for each column "
                f"of the data, so size any constants by H.shape[0]"
            ) from error
        if not isinstance(constraints, list | tuple):
            raise self._error(f"must return a list of cvxpy constraints; it returned {given!r}")
        for place, constraint in enumerate(constraints, start=1):
            if not isinstance(constraint, cp.Constraint):
                raise self._error(
                    f"must return only cvxpy constraints; item {place} is a "
                    f"{type(constraint).__name__}"
                )
            if fault := _fault(constraint):
                raise self._error(f"{fault} in constraint {place}: {str(constraint)[:200]}")
        if not any(v is H for constraint in constraints for v in constraint.variables()):
            raise self._error("is unbounded: no constraint involves the H that it was given")
        return list(constraints)

    def _check(self, side: int) -> None:
        """Look for the set's faults along ever more negative scores, and along the trace."""
        if not self._set.reduction.states_psd:
            size = np.abs(np.linalg.eigvalsh(self._set.rough_maximizer(np.eye(side)))).sum()
            direction = np.random.default_rng(0).standard_normal(side)
            for _ in range(_NEGATIVITY_TRIALS):
                values, axes = np.linalg.eigh(
                    self._set.rough_maximizer(-np.outer(direction, direction))
                )
                if values[0] < -_NEGATIVE * max(size, 1e-4):
                    raise self._error(
                        "gives negative scores: one of its matrices has yᵀHy < 0 for some row y. "
                        "Add the constraint H >> 0"
                    )
                direction = axes[:, 0]
        if self._set.largest_trace == np.inf:
            raise SolverError(f"{self._subject} got no bound on tr H from its solver. Rescale it.")
        if self._set.center is None and self._set.largest_trace < 0:
            raise NoOptimumError(Outcome.INFEASIBLE)
        if self._set.largest_trace <= 1e-6:
            raise self._error("holds only H = 0, which scores every row 0")

    def _error(self, complaint: str) -> InputError:
        return InputError(f"{self._subject} {complaint}.")


def _bound_at_zero(S: Array) -> float:
    return np.inf if S.any() else 0.0


def _fault(constraint: "cp.Constraint") -> str | None:
    if not constraint.is_dcp():
        return "is not convex by cvxpy's DCP rules"
    if any(v.attributes["integer"] or v.attributes["boolean"] for v in constraint.variables()):
        return "is not convex: it has an integer variable"
    if any(parameter.value is None for parameter in constraint.parameters()):
        return "has a cvxpy Parameter with no value"
    return None
