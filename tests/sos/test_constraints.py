import itertools
import math

import cvxpy as cp
import numpy as np
import pytest

from robustcvx import InputError, TooLargeError, sos

x, y, z = sos.variables("x", 3)
MOTZKIN = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1


def largest(make, **options):
    t = cp.Variable()
    claim = sos.SumOfSquares(make(sos.constant(t)), **options)
    return cp.Problem(cp.Maximize(t), claim.constraints).solve(solver="CLARABEL")


def test_motzkin_needs_a_multiplier():
    assert largest(lambda t: MOTZKIN - t) == -math.inf
    assert largest(lambda t: (1 + x**2 + y**2) * (MOTZKIN - t)) == pytest.approx(0, abs=1e-6)
    form = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 * z**2 + z**6
    sphere = x**2 + y**2 + z**2
    assert largest(lambda t: form - t * sphere**3) == pytest.approx(-0.0045964, abs=2e-7)


@pytest.mark.parametrize(("half", "expected"), [(2, 3), (3, 15)])
def test_gaussian_moment_bounds(half, expected):
    moment = math.prod(range(1, 2 * half, 2)) * (x**2 + y**2 / 2 + z**2 / 4) ** half
    sphere = x**2 + y**2 + z**2
    assert -largest(lambda t: -t * sphere**half - moment) == pytest.approx(expected, rel=1e-6)


def test_moment_bound_of_the_cube_from_both_sides():
    v = sos.variables("v", 5)
    moment = np.mean((np.array(list(itertools.product([-1, 1], repeat=5))) @ v) ** 4)
    assert -largest(lambda t: -t * (v @ v) ** 2 - moment) == pytest.approx(2.6)
    E = sos.PseudoExpectation(v, 4, equalities=[v @ v - 1])
    assert cp.Problem(cp.Maximize(E(moment)), E.constraints).solve("CLARABEL") == pytest.approx(2.6)


def test_reductions():
    assert sum(sos.SumOfSquares(MOTZKIN).sides) == 4  # the Newton polytope
    assert sos.SumOfSquares((x + y + z) ** 4 + x**4).sides == [6]  # homogeneity
    assert sorted(sos.SumOfSquares((1 + x**2 + y**2) ** 2).sides) == [1, 1, 1, 3]  # signs
    v = sos.variables("v", 5)
    for rule in (v**2 - v, 3 - 3 * v**2):
        assert sos.PseudoExpectation(v, 4, equalities=rule).moment_matrix.shape == (16, 16)


def test_the_number_of_constraints_does_not_grow_with_the_monomials():
    v = sos.variables("v", 8)
    assert len(sos.SumOfSquares((v @ v) ** 2).constraints) == 3
    assert len(sos.PseudoExpectation(v, 4, equalities=[v.sum()]).constraints) == 3


def test_constrained_claims_and_their_certificates():
    assert largest(lambda t: x + y - t, inequalities=[2 - x**2 - y**2]) == pytest.approx(-2)
    t = cp.Variable()
    claim = sos.SumOfSquares(x**4 + x * t + 1)
    cp.Problem(cp.Maximize(t), [*claim.constraints, t <= 1]).solve("CLARABEL")
    assert claim.certificate().verify(exact=True)
    assert cp.Problem(cp.Minimize(0), sos.SumOfSquares(x**3).constraints).solve() == math.inf


def test_a_pseudo_expectation_stands_beside_other_constraints():
    E = sos.PseudoExpectation([y, x], 4, inequalities=[1 - x**2], equalities=[y - 2 * x])
    extra = cp.norm(E([x, y])) <= 0.5 * math.sqrt(5)
    problem = cp.Problem(cp.Maximize(cp.log(E(y)) + E(x**4)), [*E.constraints, extra])
    assert problem.solve("CLARABEL") == pytest.approx(1, abs=1e-6)
    assert E.value([[1, x], [x, x * y]]) == pytest.approx(np.array([[1, 0.5], [0.5, 2]]), abs=1e-5)
    assert E.value(x**k for k in range(3)) == pytest.approx([1, 0.5, 1], abs=1e-5)


def test_bad_arguments_name_their_cause():
    E = sos.PseudoExpectation([x], 2)
    for call, cause in [
        (lambda: E(x**3), "has degree 3"),
        (lambda: E(y), "not among the variables"),
        (lambda: E.value, "no value yet"),
        (lambda: E(x * cp.Variable()), "must be numbers"),
        (lambda: sos.PseudoExpectation([x], 3), "even"),
        (lambda: sos.PseudoExpectation([x], 2, inequalities=[1 - x**4]), "at least 4"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_a_huge_program_is_refused_with_its_size():
    v = sos.variables("v", 200)
    side = f"side {math.comb(205, 5):,}"
    with pytest.raises(TooLargeError, match=side):
        sos.PseudoExpectation(v, 10)
    with pytest.raises(TooLargeError, match=side):
        sos.minimize(np.sum(v**10 + v), sparsity="dense")


def test_a_huge_entry_does_not_hide_an_unsymmetric_matrix():
    with pytest.raises(InputError, match="symmetric"):
        sos.minimize(x, psd=[[[1e15, x], [5 * x, 1]]])
