"""A witness set, and everything that follows from its cvxpy constraints."""

import importlib
import inspect
import sys
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.checks import (
    as_count,
    as_eps,
    as_positive,
    as_symmetric,
    option_names,
    require_known,
)
from robustcvx.core.errors import InputError, TooLargeError
from robustcvx.core.moments import WeightedRows, second_moment, squared_norms
from robustcvx.core.norms import MeasuredEuclidean, Norm, WitnessNorm
from robustcvx.core.psd import SOLVER_NOISE, psd_factor
from robustcvx.relaxations.answers import Maximum, MomentProof, Reweighting, Separation
from robustcvx.relaxations.calibration import calibrated, clean_second_moment
from robustcvx.relaxations.stated import EXACT, ROUGH, StatedSet
from robustcvx.solvers.column_generation import Oracle, reweight_by_cuts
from robustcvx.solvers.splitting import Iterate

if TYPE_CHECKING:
    import cvxpy as cp

T = TypeVar("T")
CleanRows: TypeAlias = Callable[[np.random.Generator, int, int], Array]  # draws n rows of d columns

MAX_SIDE = 5_000


class Relaxation:
    """A convex set of witnesses H ⪰ 0, each of which gives a centred row y the score yᵀ H y.

    The relaxation's value at some weights is the largest weighted mean score of any witness.

    Decorate a function from a symmetric cvxpy variable to a list of constraints, and every method
    here follows from it. Its keyword-only parameters are bound by calling the relaxation. To bring
    an oracle, a threshold or a lift of your own, subclass this and override `constraints` and
    those. The compiled set and its thresholds are cached, so a relaxation must not change.

    Attributes:
        degree: Scaling the data by c scales each score by c to this power.

    Example:
        >>> import cvxpy as cp
        >>> @Relaxation
        ... def banded(H, *, width=1):
        ...     return [H >> 0, cp.trace(H) <= 1, cp.multiply(np.tri(*H.shape, -width - 1), H) == 0]
        >>> [round(banded(width=w).maximize(np.ones((3, 3))).upper, 3) for w in (0, 1, 2)]
        [1.0, 2.0, 3.0]
    """

    degree = 2
    _statement: "partial[Any] | None" = None
    _projection: Callable[..., Any] | None = None

    def __init__(self, statement: Callable[..., Any] | None = None, /) -> None:
        is_stated = type(self).constraints is not Relaxation.constraints
        if not (callable(statement) or (statement is None and is_stated)):
            raise InputError(
                "A Relaxation needs its constraints: put @Relaxation on a function of H that "
                "returns them, or override `constraints` in a subclass."
            )
        if statement is not None:
            self._statement, self.__doc__ = partial(statement), statement.__doc__

    @property
    def parameters(self) -> list[str]:
        """The names that a call can bind: the decorated function's keyword-only parameters."""
        return option_names(self._statement.func) if self._statement else []

    def __call__(self, **parameters: Any) -> Self:
        """The relaxation with these parameters bound."""
        require_known(f"{self!r} parameter", parameters, self.parameters)
        if not (parameters and self._statement):
            return self
        bound = object.__new__(type(self))
        vars(bound).update(vars(self), _cache={}, _statement=partial(self._statement, **parameters))
        if not all(isinstance(value, int | float | str) for value in parameters.values()):
            return bound
        return self._cached(repr(bound), lambda: bound)

    @cached_property
    def power(self) -> int:
        """A score is a polynomial of this degree in the row, once any whitening is done."""
        return self.degree or 2

    def projection(self, function: Callable[..., T]) -> Callable[..., T]:
        """A decorator that gives the set its `project`. The function may take the set's parameters.

        Example:
            >>> @Relaxation
            ... def first_columns(H, *, k=1):
            ...     return [H >> 0, H.trace() <= 1, H[k:] == 0]
            >>> @first_columns.projection
            ... def keep_first(mean, *, k):
            ...     return mean * (np.arange(len(mean)) < k)
            >>> first_columns(k=2).project(np.ones(3))
            array([1., 1., 0.])
        """
        self._projection = function
        self._cache.clear()  # it holds copies with their parameters bound
        return function

    def project(self, mean: Array) -> Array:
        """The nearest vector with the structure that the set tests for, such as few non-zeros.

        Mean estimators apply it to the weighted mean. By default it changes nothing.
        """
        if self._projection is None:
            return mean
        known = {}
        if self._statement:
            known = (self._statement.func.__kwdefaults__ or {}) | self._statement.keywords
        taken = inspect.signature(self._projection).parameters
        return np.asarray(self._projection(mean, **{k: v for k, v in known.items() if k in taken}))

    @property
    def has_projection(self) -> bool:
        """Whether `project` does anything."""
        return self._projection is not None or type(self).project is not Relaxation.project

    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        """The set, stated in cvxpy on a symmetric variable. This is the specification."""
        if self._statement is None:
            raise InputError(f"{self!r} must override `constraints`.")
        try:
            inspect.signature(self._statement).bind(H)
        except TypeError as error:
            raise InputError(
                f"The relaxation {self!r} can't be called on H alone: {error}. Put its parameters "
                f"after a *, and give them defaults or bind them: name(parameter=value)."
            ) from None
        return cast("list[cp.Constraint]", self._statement(H))

    def lift(self, centered: Array) -> Array:
        """The features z of each centred row, scored as zᵀ H z. Set `degree` to twice theirs."""
        return centered

    def maximize(self, S: ArrayLike, level: float | None = None, *, tol: float = EXACT) -> Maximum:
        """max ⟨S, H⟩ to a relative gap of `tol`, or until its side of `level` is known."""
        matrix = as_symmetric(S, "S")
        return self.stated(len(matrix)).maximize(matrix, level, as_positive(tol, "tol"))

    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        """The oracle. It may stop early once the value is known to be above or below `level`."""
        found = self._closely(_moment_matrix(self.lift(centered), weights), level=level)
        root = psd_factor(found.witness, SOLVER_NOISE)
        proof = MomentProof(found.bound or self._upper, self.lift if self.is_lifted else None)
        return Separation(
            max(0.0, found.upper),
            lambda rows: squared_norms(self.lift(rows) @ root)[None],
            proof,
            lambda: [root],
        )

    def separate_weighted(self, rows: WeightedRows, level: float) -> Separation:
        """`separate` about the rows' mean. A set may reuse the moments that they hold already."""
        return self.separate(rows.centered, rows.weights, level)

    def reweight(self, centered: Array, eps: float, level: float | None = None) -> Reweighting:
        """The feasible weights of least value about the rows' origin, with a bound on each side.

        It may stop early once the optimum is known to be above or below `level`. The direction is
        that of the weighted mean, since a general witness's axes needn't point to it.
        """
        oracle, start = self._cut_oracle(centered, level), squared_norms(centered)
        weights, lower, upper = reweight_by_cuts(oracle, start, as_eps(eps, below=1), level)
        offset = weights @ centered
        direction = offset if offset.any() else np.ones_like(offset)
        return Reweighting(weights, direction / np.linalg.norm(direction), lower, upper)

    def threshold(self, n: int, d: int) -> float:
        """A value that n standard Gaussian rows in d dimensions rarely exceed."""
        return self._calibrated(as_count(n, "n"), as_count(d, "d"), None)

    def threshold_on(self, n: int, d: int, clean: CleanRows | None) -> float:
        """`threshold`, or the same for clean rows that aren't Gaussian, such as gradients."""
        return self.threshold(n, d) if clean is None else self._calibrated(n, d, clean)

    def norm(self, d: int) -> Norm:
        """What the value says about the error in d dimensions. The default is right for any set."""
        if self.is_lifted:
            return MeasuredEuclidean()
        return self._cached(f"norm {d}", lambda: WitnessNorm(self._closely(np.eye(d)).upper ** 0.5))

    @property
    def is_lifted(self) -> bool:
        """Whether witnesses score features of the rows, and not the rows themselves."""
        return type(self).lift is not Relaxation.lift

    def stated(self, side: int) -> StatedSet:
        """The constraints on a side × side variable, checked and compiled for a conic solver."""
        return self._cached(side, lambda: StatedSet(repr(self), self.constraints, side))

    def __repr__(self) -> str:
        if self._statement is None:
            return type(self).__name__
        name = getattr(self._statement.func, "__name__", "relaxation")
        bound = ", ".join(f"{key}={value!r}" for key, value in self._statement.keywords.items())
        return f"{name}({bound})" if bound else name

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_cache"}

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        # Pickle finds a function by its name, which the decorator has given to the relaxation.
        if self._statement and inspect.isfunction(function := self._statement.func):
            named = getattr(sys.modules.get(function.__module__), function.__name__, None)
            if isinstance(named, Relaxation) and named._statement:
                if named is self:
                    return _named, (function.__module__, function.__name__)
                if named._statement.func is function:
                    return partial(named, **self._statement.keywords), ()
        return super().__reduce_ex__(protocol)

    def _calibrated(self, n: int, d: int, clean: CleanRows | None) -> float:
        def draw(rng: np.random.Generator, count: int) -> Array:
            return clean(rng, count, d) if clean else rng.standard_normal((count, d))

        def clean_value(rng: np.random.Generator) -> float:
            if not (clean or self.is_lifted):
                return self._closely(clean_second_moment(n, _checked_side(d), rng)).upper
            rows = draw(rng, n)
            return self._cut_oracle(rows - rows.mean(axis=0), None)(np.full(n, 1 / n))[0]

        def level() -> float:
            # One draw stands for the law and the lift, whose code we can't compare.
            features = self.lift(
                draw(np.random.default_rng(0), n if clean or self.is_lifted else 1)
            )
            side, is_stated = features.shape[1], type(self).maximize is Relaxation.maximize
            identity = (n, features, self.stated(side).digest) if is_stated else None
            return calibrated(clean_value, side, f"{self!r} for {n:,} × {d:,}", identity)

        return self._cached((n, d, clean), level)

    def _cut_oracle(self, centered: Array, level: float | None) -> Oracle:
        features, start = self.lift(centered), Iterate()

        def oracle(weights: Array) -> tuple[float, Array]:
            found = self._closely(_moment_matrix(features, weights), start=start)
            root = psd_factor(found.witness, SOLVER_NOISE)
            return max(0.0, found.upper), squared_norms(features @ root)[None]

        return oracle

    def _closely(
        self, S: Array, tol: float = ROUGH, level: float | None = None, start: Iterate | None = None
    ) -> Maximum:
        """`maximize`, to no more accuracy than a threshold or a driver can use."""
        if type(self).maximize is Relaxation.maximize:
            return self.stated(len(S)).maximize(S, level, tol, start)
        takes_tol = "tol" in inspect.signature(self.maximize).parameters  # an override needn't
        return self.maximize(S, level, tol=tol) if takes_tol else self.maximize(S, level)

    def _upper(self, S: Array) -> float:
        return self.maximize(S).upper

    @cached_property
    def _cache(self) -> dict[Hashable, Any]:
        return {}

    def _cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(T, self._cache[key])


def _named(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def _moment_matrix(features: Array, weights: Array) -> Array:
    _checked_side(features.shape[1])
    return second_moment(features, weights)


def _checked_side(side: int) -> int:
    if side > MAX_SIDE:
        raise TooLargeError(
            f"This relaxation needs matrices of side {side:,}, of {8 * side**2 / 1e9:.1f} GB "
            f"each; the limit is a side of {MAX_SIDE:,}. The spectral relaxation needs none."
        )
    return side
