import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcvx import InputError, sos
from robustcvx.sos.monomials import list_monomials

x, y = v = sos.variables("x", 2)
c = sos.variables("c", 5)
EDGES = c * np.roll(c, 1)
SQUARES = np.array([(x - 1) ** 2, (x - y) ** 2, (y - 3) ** 2])


def goldstein_price(x, y):
    first = 1 + (x + y + 1) ** 2 * (19 - 14 * x + 3 * x**2 - 14 * y + 6 * x * y + 3 * y**2)
    second = 18 - 32 * x + 12 * x**2 + 48 * y - 36 * x * y + 27 * y**2
    return first * (30 + (2 * x - 3 * y) ** 2 * second)


def camel(x, y):
    return 4 * x**2 - 2.1 * x**4 + x**6 / 3 + x * y - 4 * y**2 + 4 * y**4


def rosenbrock(x, y):
    return 100 * (y - x**2) ** 2 + (1 - x) ** 2 + 1


def assert_tight(found, truth):
    assert truth - 1e-5 * abs(truth) <= found.bound <= truth
    assert found.certificate.verify()


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize(
    ("p", "degree", "constraints", "truth"),
    [
        (goldstein_price(x, y), 8, {}, 3),
        (camel(x, y), 6, {}, -1.03162845),
        (-SQUARES.sum(), 2, {"inequalities": 1 - SQUARES}, -3),
        (-SQUARES.sum(), 4, {"inequalities": 1 - SQUARES}, -2),
        (np.sum(EDGES - 1) / 2, 2, {"equalities": c**2 - 1}, -(25 + 5 * math.sqrt(5)) / 8),
        (np.sum(EDGES - 1) / 2, 4, {"equalities": c**2 - 1}, -4),
        (-c.sum(), 2, {"equalities": [*(c**2 - c), *EDGES]}, -math.sqrt(5)),
        (-c.sum(), 4, {"equalities": [*(c**2 - c), *EDGES]}, -2),
    ],
)
def test_known_values(p, degree, constraints, truth, solver):
    found = sos.minimize(p, degree, solver=solver, **constraints)
    assert_tight(found, truth)
    assert found.status == "certified" and found.certificate.verify(exact=True)


@pytest.mark.parametrize(("size", "unit"), [(1e3, 1e-3), (1e-3, 1e3)])
@pytest.mark.parametrize(
    ("f", "truth", "points"),
    [
        (goldstein_price, 3, [[0, -1]]),
        (camel, -1.03162845, [[-0.08984, 0.71266], [0.08984, -0.71266]]),
        (rosenbrock, 1, [[1, 1]]),
    ],
)
def test_any_units(f, truth, points, size, unit):
    found = sos.minimize(size * f(x / unit, y / unit))
    assert_tight(found, size * truth)
    assert found.minimizers / unit == pytest.approx(np.array(points), abs=1e-3)
    assert found.certificate.verify(exact=True) == (found.status == "certified")


@pytest.mark.parametrize(
    ("p", "options", "truth"),
    [
        ((x - y) ** 2 + 1, {}, 1),
        ((x * y - 1) ** 2 + x**2 + 1, {}, 1),
        (rosenbrock(x, y) + rosenbrock(y, c[0]), {}, 2),
        (x + y, {"degree": 4, "inequalities": [x - 1, y, 3 - x - y]}, 1),
        (x**2 + y**2, {"degree": 4, "equalities": [x + y - 1]}, 0.5),
        (5, {}, 5),
    ],
)
def test_proofs_that_are_singular_at_every_bound(p, options, truth):
    found = sos.minimize(p, **options)
    assert_tight(found, truth)
    assert found.certificate.verify(exact=True)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_motzkin_gets_a_dual_and_no_bound(solver):
    motzkin = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1
    found = sos.minimize(motzkin, 6, solver=solver)
    assert (found.bound, found.status, found.certificate) == (-math.inf, "no_proof", None)
    if solver == "CLARABEL":
        E, z = found.pseudo_expectation, np.prod(v ** list_monomials([3, 3], 0, 3), axis=1)
        spectrum = np.linalg.eigvalsh(E(np.outer(z, z)))
        assert E(1) == pytest.approx(1) and E(motzkin) < 0 and spectrum[0] > -1e-8 * spectrum[-1]


def test_a_slight_descent_is_not_rounded_away():
    assert sos.minimize((x - y) ** 2 + 1e-9 * x).bound == -math.inf
    assert sos.minimize((x - y) ** 2 - 1e-11 * x**2).bound == -math.inf


def test_an_empty_set_has_a_proof():
    found = sos.minimize(x, inequalities=[1 - x**2 - y**2, x - 2])
    assert found.bound == math.inf and found.status == "infeasible"
    proof = found.certificate
    assert proof.polynomial == 0 and proof.bound > 0 and proof.verify(exact=True)


def test_every_minimizer_and_no_other_point_is_extracted():
    options = {"inequalities": 1 - SQUARES}
    points = sos.minimize(-SQUARES.sum(), 4, **options).minimizers
    assert points == pytest.approx(np.array([[1, 2], [2, 2], [2, 3]]), abs=1e-4)
    assert len(sos.minimize(-SQUARES.sum(), 2, **options).minimizers) == 0
    cuts = [list(s) for s in itertools.product([-1, 1], repeat=5) if s @ np.roll(s, 1) == -3]
    assert sos.minimize(EDGES.sum(), 6, equalities=c**2 - 1).minimizers.tolist() == cuts


@given(
    st.integers(0, 2**32),
    st.sampled_from(["free", "disc", "circle", "cube"]),
    st.sampled_from(["CLARABEL", "SCS"]),
    st.sampled_from([0.3, 1e-2, 1e-4]),
)
def test_no_tolerance_gives_a_bound_above_brute_force(seed, region, solver, tol):
    rng, basis = np.random.default_rng(seed), list_monomials([3, 3], 0, 3)
    p = sos.Polynomial(v, basis, rng.normal(size=len(basis))) + x**4 + y**4
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 200)] * 2), axis=-1).reshape(-1, 2)
    radii = np.linalg.norm(grid, axis=1)
    constraints, points = {
        "free": ({}, grid),
        "disc": ({"inequalities": [1 - v @ v, x]}, grid[(radii <= 1) & (grid[:, 0] >= 0)]),
        "circle": ({"equalities": [v @ v - 1]}, grid / radii[:, None]),
        "cube": ({"equalities": [x**2 - 1, y**2 - y]}, [[1, 0], [1, 1], [-1, 0], [-1, 1]]),
    }[region]
    found = sos.minimize(p, solver=solver, tol=tol, **constraints)
    assert -math.inf < found.bound <= p(points).min()
    assert found.certificate.verify(exact=True)


def test_an_array_with_no_axis_is_one_constraint():
    for kind in ("inequalities", "equalities"):
        assert_tight(sos.minimize(x, **{kind: np.array(1 - x**2)}), -1)


def test_options_are_checked():
    for options, cause in [
        ({"degree": 2}, "at least 4"),
        ({"solver": "x"}, "solver"),
        ({"tol": 0}, "tol"),
    ]:
        with pytest.raises(InputError, match=cause):
            sos.minimize(x**4, **options)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("f", "truth"), [(goldstein_price, 3), (rosenbrock, 1)])
def test_units_that_are_no_simple_fractions(f, truth, seed):
    size, a, b = 10 ** np.random.default_rng(seed).uniform(-3, 3, 3)
    assert_tight(sos.minimize(size * f(a * x, b * y)), size * truth)


@pytest.mark.parametrize(
    "state",
    [
        lambda: sos.minimize(x + y, equalities=[x**2 + y**2 == 1]),
        lambda: sos.PseudoExpectation(v, degree=2, equalities=v**2 == 1),
        lambda: sos.minimize(x, inequalities=[x**2 <= 1]),
        lambda: sos.minimize(x, inequalities=[x >= 0]),
        lambda: sos.minimize(x, inequalities=[x > 0]),
    ],
)
def test_a_constraint_written_as_a_comparison_is_not_dropped(state):
    with pytest.raises(InputError, match="h of h = 0"):
        state()
