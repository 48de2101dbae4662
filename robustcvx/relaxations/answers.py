"""What a relaxation answers. Drivers see scores and values, never a witness's form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np

from robustcvx.core.arrays import Array, Indices
from robustcvx.core.certificate import Proof
from robustcvx.core.moments import second_moment

# k witnesses, as the map from n centred rows to their scores, shape (k, n).
Cuts: TypeAlias = Callable[[Array], Array]
# For any symmetric S, an upper bound on max ⟨S, H⟩ that needs no solver. It must pickle.
Bound: TypeAlias = Callable[[Array], float]


@dataclass(frozen=True, eq=False)
class Maximum:
    """max ⟨S, H⟩ over a witness set lies in [lower, upper], and `witness` attains `lower`.

    Attributes:
        bound: Holds for every matrix, and gives `upper` at S: as a rule, a stored dual point.
            Without one, a certificate runs `maximize` again to verify itself.
    """

    witness: Array = field(repr=False)
    lower: float
    upper: float
    bound: Bound | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class MomentProof:
    """The `Proof` that applies a bound to the weighted second moment of the (lifted) rows."""

    bound: Bound
    lift: Callable[[Array], Array] | None = None

    def __call__(self, centered: Array, weights: Array, /) -> float:
        rows = centered if self.lift is None else self.lift(centered)
        return max(0.0, self.bound(second_moment(rows, weights)))


@dataclass(frozen=True, eq=False)
class Separation:
    """The oracle's answer for one set of weights.

    Attributes:
        value: An upper bound on the weighted mean score of every witness.
        cuts: The worst witness, then any others whose value is above the level asked about.
        proof: Recomputes `value` with no solver.
        factors: For each cut, R with R Rᵀ its witness. An oracle needn't show them.
    """

    value: float
    cuts: Cuts
    proof: Proof
    factors: Callable[[], Sequence[Array]] = list

    @classmethod
    def along(cls, value: float, axes: Array, proof: Proof) -> Self:
        """With a witness v vᵀ for each row v of `axes`."""
        return cls(value, lambda rows: (axes @ rows.T) ** 2, proof, lambda: list(axes[:, :, None]))

    def embedded(self, columns: Indices, d: int, *, is_lifted: bool = False) -> "Separation":
        """This answer about some columns, as one about all d. It proves nothing about the rest."""

        def factors() -> list[Array]:
            embedding = np.arange(d)[:, None] == columns
            return [one if is_lifted else embedding @ one for one in self.factors()]

        return Separation(
            self.value, lambda rows: self.cuts(rows[:, columns]), lambda *_: np.inf, factors
        )


@dataclass(frozen=True, eq=False)
class Reweighting:
    """Both sides of min_w max_H (weighted mean score) about a fixed centre.

    Attributes:
        weights: The primal's weights.
        direction: The unit vector along which to look for a better centre.
        lower: The dual's value: no feasible weights do better.
        upper: The primal's value.
    """

    weights: Array
    direction: Array
    lower: float
    upper: float
