from fractions import Fraction

import numpy as np
import pytest

from robustcvx import InputError, sos
from robustcvx.sos import lower_bound
from robustcvx.sos.bases import full_blocks
from robustcvx.sos.solving import Solution
from robustcvx.sos.statement import Statement
from robustcvx.sos.witness import refutes

x, y = sos.variables("x", 2)


@pytest.mark.parametrize(
    ("p", "constraints", "squares"),
    [
        (x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1, {}, [1, x * y, x * x * y, x * y * y]),
        ((1000 * x - y) ** 2 - x**2 * 1e4 + y, {}, [1, x, y]),
        (x * y, {"equalities": [x + y - 1]}, [1, x, y]),
        (x * y, {"inequalities": [1 - x**2]}, [1, x]),
        (x**3 + x**2, {}, [1, x]),
    ],
)
def test_no_proof_has_a_witness(p, constraints, squares):
    found = sos.minimize(p, **constraints)
    assert found.status == "no_proof" and "witness" in found.message
    L = found.witness
    assert L(1) == 0 and L(p) < 0
    assert all(L(f * f) >= 0 for f in squares)
    assert all(L(h * f) == 0 for h in constraints.get("equalities", []) for f in squares)


def test_a_witness_is_checked_exactly():
    statement = Statement.checked(x * y, 2, [], [])
    identity = statement.identity(full_blocks(statement))

    def holds(one, cross):
        values = {(0, 0): one, (2, 0): 1, (0, 2): 1, (1, 1): cross}
        table = [Fraction(values.get(tuple(m), 0)) for m in identity.monomials.tolist()]
        return refutes(identity, np.array(table))

    assert holds(0, -1)
    assert not (holds(0, -1 - Fraction(1, 10**30)) or holds(1, -1) or holds(0, 0))


def test_a_solver_that_wrongly_says_infeasible_is_not_believed(monkeypatch):
    monkeypatch.setattr(lower_bound, "best_bound", lambda *_: Solution(-np.inf))
    found = sos.minimize(x**4 + y**4 - x * y)
    assert (found.status, found.witness) == ("uncertified", None)


def test_a_form_with_multiple_zeros_gets_its_bound():
    q = sos.variables("v", 5) ** 2
    a, b, c, d = (np.roll(q, -k) for k in range(1, 5))
    found = sos.minimize(np.sum(q * (q - a + b + c - d) ** 2 + 4 * q * a * c))
    assert found.status == "certified" and -1e-7 < found.bound <= 0


def test_a_program_with_no_bound_gets_one_within_a_ball():
    found = sos.minimize((x - y) ** 2 + x)
    assert (found.status, found.bound) == ("uncertified", -np.inf)
    proof, radius = found.within_ball.certificate, found.radius
    assert proof.inequalities == (radius**2 - x**2 - y**2,) and proof.verify(exact=True)
    assert f"|x| ≤ {radius:g}" in found.message
    angles = np.linspace(0, 2 * np.pi, 10_000)
    least = proof.polynomial(radius * np.c_[np.cos(angles), np.sin(angles)]).min()
    assert least - 1e-4 < proof.bound <= least


def test_a_singular_ratio_is_bounded_within_a_ball():
    c = sos.variables("c")
    q1, q9 = (1 + 6 * k * x**2 + k * k * x**4 for k in (1, 9))
    found = sos.minimize(c, 8, equalities=[c * q1 - q9])
    assert 1 - 1e-6 < (found.within_ball or found).bound <= 1


def test_a_witness_is_checked_against_the_fractions_and_not_their_floats():
    """The constraint is -x² ≥ -1e20 plus a square, but in floats it leaves x free."""
    found = sos.minimize(-(x**2), inequalities=[1 - (x - y) ** 2 - x**2 / Fraction(10**20)])
    assert found.status != "no_proof"
    assert sos.minimize(-(x**2), inequalities=[1 - (x - y) ** 2]).status == "no_proof"


def test_rescaling_does_not_turn_an_equality_into_a_rule():
    found = sos.minimize(x * y, degree=4, equalities=[x**2 - 1024**2, y**2 - 4 * y])
    assert found.status == "certified" and found.bound == pytest.approx(-4096)
    E = sos.minimize(y, equalities=[x**2 - 4]).pseudo_expectation
    assert E(x**2) == pytest.approx(4)


def test_an_objective_whose_values_leave_the_range_of_floats():
    with pytest.raises(InputError, match="past the range of floats"):
        sos.minimize(x**2, inequalities=[1e200 - x, 1e200 + x])
    assert sos.minimize(1e300 * x**2 + 1e-300 * x).bound <= 0
