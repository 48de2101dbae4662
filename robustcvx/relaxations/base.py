"""What a driver may ask of a relaxation. Drivers see scores and values, never a witness's form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.certificate import Proof

if TYPE_CHECKING:
    import cvxpy as cp

# k witnesses, as the map from n centred rows to their scores, shape (k, n).
Cuts: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Maximum:
    """max ⟨S, H⟩ over a witness set lies in [lower, upper], and `witness` attains `lower`."""

    witness: Array = field(repr=False)
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Separation:
    """The oracle's answer for one set of weights.

    Attributes:
        value: An upper bound on the weighted mean score of every witness.
        cuts: The worst witness, then any others whose value is above the level asked about.
        proof: Recomputes `value` with no solver.
    """

    value: float
    cuts: Cuts
    proof: Proof


@dataclass(frozen=True, eq=False)
class Reweighting:
    """Both sides of min_w max_H (weighted mean score) about a fixed centre.

    Attributes:
        weights: The primal's weights.
        direction: The unit vector along which the dual's witness finds the most spread.
        lower: The dual's value: no feasible weights do better.
        upper: The primal's value.
    """

    weights: Array
    direction: Array
    lower: float
    upper: float


class Relaxation(ABC):
    """A convex set of witnesses, each of which gives every centred row a score of at least 0.

    The relaxation's value at some weights is the largest weighted mean score of any witness.

    Attributes:
        degree: Scaling the data by c scales each score by c to this power.
    """

    degree = 2

    @abstractmethod
    def constraints(self, H: "cp.Variable") -> "list[cp.Constraint]":
        """The set, stated in cvxpy on a symmetric variable. This is the specification."""

    @abstractmethod
    def maximize(self, S: ArrayLike) -> Maximum:
        """max ⟨S, H⟩ over the set, for a symmetric S."""

    @abstractmethod
    def separate(self, centered: Array, weights: Array, level: float) -> Separation:
        """The oracle. It may stop early once the value is known to be above or below `level`."""

    @abstractmethod
    def reweight(self, centered: Array, eps: float) -> Reweighting:
        """The feasible weights of least value about the rows' origin, with the dual."""

    @abstractmethod
    def threshold(self, n: int, d: int) -> float:
        """A value that n standard Gaussian rows in d dimensions rarely exceed."""
