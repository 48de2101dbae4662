"""Sum-of-squares certificates that a data set's moments are bounded in every direction."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from robustcvx.core.arrays import Array
from robustcvx.core.certificate import in_data_units
from robustcvx.core.checks import as_even_degree, as_positive, as_samples, as_vector
from robustcvx.core.errors import InputError
from robustcvx.core.moments import weighted_mean
from robustcvx.solvers.bracket import relative_gap
from robustcvx.solvers.form_basis import form_basis
from robustcvx.solvers.sphere_sdp import (
    SphereBracket,
    bracket_by_one_eigenvalue,
    maximize_on_sphere,
)

if TYPE_CHECKING:
    from robustcvx import sos

_MARGIN = 1e-8  # lifts the Gram matrix clear of rounding error, so the exact check passes too


@dataclass(frozen=True, eq=False)
class MomentCertificate:
    """A proof that mean (v·(xᵢ - center))ᵖ ≤ bound·|v|ᵖ for every v.

    Attributes:
        bound: The proved B. It is never below the least B that has a proof.
        lower: No smaller B has a sum-of-squares proof of this degree.
        degree: p.
        center: The point that moments are taken about.
        direction: The unit vector with the largest moment that was found.
        unit: The length that the rows were divided by.
        form: A matrix Q with z(v)ᵀ Q z(v) = the scaled rows' moment, whose eigenvalues are at most
            the scaled bound. Here z(u)·z(v) = (u·v)^(p/2).
    """

    bound: float
    lower: float
    degree: int
    center: Array = field(repr=False)
    direction: Array = field(repr=False)
    unit: float = field(repr=False)
    form: Array = field(repr=False)

    @property
    def gap(self) -> float:
        """(bound - lower) / bound."""
        return relative_gap(self.lower, self.bound)

    def verify(self, X: ArrayLike | None = None, *, exact: bool = False) -> bool:
        """Check the proof with NumPy and, given X, that it is about that data.

        Args:
            exact: Also check `proof` in rational arithmetic, from its rounded coefficients.
        """
        basis, form = form_basis(len(self.center), self.degree // 2), self.form
        if not (np.isfinite(form).all() and form.shape == (basis.side, basis.side)):
            return False
        if X is not None:
            samples = as_samples(X)
            if samples.shape[1] != basis.d:
                return False
            with np.errstate(all="ignore"):
                moments = _moment_matrix((samples - self.center) / self.unit, self.degree)
            if not np.abs(basis.moment_part(form) - moments).max() <= 1e-6 * np.abs(form).max():
                return False
            form = basis.with_form_of(moments, -form)
        top = max(0.0, float(np.linalg.eigvalsh((form + form.T) / 2)[-1]))
        holds = bool(in_data_units(top, self.unit, self.degree) <= self.bound)
        return holds and (not exact or self.proof.verify(exact=True))

    @cached_property
    def proof(self) -> "sos.Certificate":
        """bound·|v|ᵖ less the moment, as a sum of squares that can be printed, saved and loaded."""
        from robustcvx import sos

        basis = form_basis(len(self.center), self.degree // 2)
        gram = self.bound * np.eye(basis.side) - self.form * in_data_units(
            1, self.unit, self.degree
        )
        names = [f"v{j}" for j in range(basis.d)]
        polynomial = sos.Polynomial(
            names, basis.exponents(basis.products), basis.coefficients(gram)
        )
        return sos.Certificate.from_gram(
            polynomial, basis.exponents(basis.factors), basis.entry_scales * gram, variables=names
        )


def certify_moments(
    X: ArrayLike,
    degree: int = 4,
    *,
    center: ArrayLike | None = None,
    tol: float = 1e-3,
    solver: str | None = None,
) -> MomentCertificate:
    """The least B for which B|v|ᵖ - mean (v·(xᵢ - center))ᵖ is a sum of squares (Definition 6.14).

    Args:
        X: One row a sample. Up to 64 columns at degree 4, and 22 at degree 6.
        degree: p, an even number.
        center: A vector, or one number for every column. By default the rows' mean.
        tol: The relative gap between `bound` and `lower` to reach.
        solver: By default the structured solver. A cvxpy solver's name solves the cvxpy statement.
            "eigenvalue" gives the cheap bound, which takes one eigenvalue and ignores `tol`.

    Example:
        >>> corners = np.indices((2,) * 5).reshape(5, -1).T * 2 - 1  # {±1}⁵
        >>> found = certify_moments(corners, degree=4)
        >>> round(found.bound, 2), found.verify(corners, exact=True)
        (2.6, True)
    """
    samples, degree, tol = as_samples(X), as_even_degree(degree), as_positive(tol, "tol")
    n, d = samples.shape
    basis = form_basis(d, degree // 2)
    if center is None:
        origin = weighted_mean(samples, np.full(n, 1 / n))
    else:
        origin = as_vector(np.full(d, center) if np.ndim(center) == 0 else center, d, "center")
    unit = float(np.abs(samples - origin).max()) or 1.0
    if not 1e-290 < in_data_units(1, unit, degree) < 1e290:
        raise InputError(
            f"Moments of degree {degree} of entries as large as {unit:.3g} don't fit in a float. "
            f"Rescale X, or drop its outliers."
        )
    moments = _moment_matrix((samples - origin) / unit, degree)
    size = float(np.abs(moments).max()) or 1.0
    found = _bracket(moments / size, d, degree, tol, solver)

    form = basis.with_form_of(moments, size * found.zero_form)
    top = max(0.0, float(np.linalg.eigvalsh(form)[-1]))
    bound, lower = (
        in_data_units(x, unit, degree) for x in (top * (1 + _MARGIN), size * max(found.lower, 0))
    )
    return MomentCertificate(bound, lower, degree, origin, found.peaks[0], unit, form)


def _bracket(G: Array, d: int, degree: int, tol: float, solver: str | None) -> SphereBracket:
    basis = form_basis(d, degree // 2)
    if solver is None:
        return maximize_on_sphere(G, basis, 0.99 * tol)
    if solver == "eigenvalue":
        return bracket_by_one_eigenvalue(G, basis)
    from robustcvx.solvers.sphere_statement import solve_statement

    return solve_statement(G, basis, solver, tol)


def _moment_matrix(rows: Array, degree: int) -> Array:
    weights = np.full(len(rows), 1 / len(rows))
    return form_basis(rows.shape[1], degree // 2).moment_matrix(rows, weights)
