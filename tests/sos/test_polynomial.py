import itertools
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcvx import InputError, TooLargeError, sos
from robustcvx.sos.monomials import count_monomials, group, list_monomials

x, y = sos.variables("x", 2)


@given(st.integers(0, 2**32))
def test_arithmetic_commutes_with_evaluation(seed):
    rng = np.random.default_rng(seed)
    p = sos.Polynomial("a", rng.integers(0, 4, (5, 1)), rng.normal(size=5))
    exponents, coefficients = rng.integers(0, 3, (6, 3)), rng.normal(size=6)
    q = sos.Polynomial(["c", "a", "b"], exponents, coefficients)
    at, names = rng.normal(size=(7, 3)), ["c", "a", "b"]
    P, Q = p(at, names), np.prod(at[:, None] ** exponents, axis=2) @ coefficients
    assert ((2 - p) * q**2 - q / 3)(at, names) == pytest.approx((2 - P) * Q**2 - Q / 3)


def test_numpy_works_on_either_side():
    v, A = np.array([x, y]), np.array([[1.0, 2], [3, 4]])
    assert np.float32(2) * x == x * np.int64(2) == x + x
    assert list(A[0] - x) == list(-(x - A[0])) == [1 - x, 2 - x]
    assert v @ A @ v == x**2 + 5 * x * y + 4 * y**2
    assert x - x == 0 and hash(x - x + 2) == hash(2) and x != y


def test_a_long_sum_is_collected():
    v = sos.variables("v", 30)
    assert sum(a * b for a in v for b in v) == v.sum() ** 2


def test_printing():
    assert repr(-((x - 2 * y) ** 2) + 0.5) == "-x[0]^2 + 4*x[0]*x[1] - 4*x[1]^2 + 0.5"
    assert (1e-12 * x**2).latex() == r"1 \cdot 10^{-12}\,x_{0}^{2}"
    assert sos.variables(r"a_b%\c").latex() == r"\text{a\_b\%\textbackslash{}c}"


def test_cvxpy_coefficients():
    t, c = cp.Variable(), cp.Variable(2)
    p = (sos.constant(t) - x) * y + x * (2 * t + 1) + sos.Polynomial([y], [[1], [2]], c)
    t.value, c.value = 3.0, np.array([5.0, 7.0])
    assert p.value == 8 * y - x * y + 7 * x + 7 * y**2
    assert p([1, 2]).value == 49
    with pytest.raises(TypeError, match=r"sos\.constant"):
        t * x


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: x**-1, "whole number"),
        (lambda: x / y, "non-zero number"),
        (lambda: x * np.nan, "NaN"),
        (lambda: (x * cp.Variable()) ** 2, "affine"),
        (lambda: x * cp.square(cp.Variable()), "affine"),
        (lambda: sos.Polynomial([x], [[0.5]], [1]), "whole numbers"),
        (lambda: x * cp.Variable(complex=True), "real"),
        (lambda: sos.Polynomial([x, y], [[1, 1], [1]], [1, 1]), "2 entries"),
        (lambda: sos.Certificate.from_gram(x**2, [[1]], [[1]], bound="0"), "bound must be"),
        (lambda: sos.Polynomial([x, x], [[1, 1]], [1]), "twice"),
        (lambda: (x + y)([1.0]), "one number for each"),
    ],
)
def test_bad_input_names_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_huge_product_is_refused():
    p = sos.Polynomial([x, y], list_monomials([200, 200], 0, 200), np.ones(20301))
    with pytest.raises(TooLargeError, match="412,130,601 terms"):
        p * p


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.integers(0, 4), st.integers(0, 5))
def test_monomials_match_brute_force(caps, lowest, highest):
    grid = itertools.product(*(range(cap + 1) for cap in caps))
    expected = [list(row) for row in grid if lowest <= sum(row) <= highest]
    assert sorted(list_monomials(caps, lowest, highest).tolist()) == expected
    assert count_monomials(caps, lowest, highest) == len(expected)


def test_wide_rows_are_grouped_exactly():
    rows = np.tile(np.eye(150, dtype=np.int16) * 5, (2, 1))
    firsts, ranks = group(rows)
    assert len(firsts) == 150 and (rows[firsts][ranks] == rows).all()


def test_polynomials_and_certificates_need_only_numpy():
    script = (
        "import sys, robustcvx as rcx; x = rcx.sos.variables('x');"
        "assert rcx.sos.Certificate.from_gram(x**2, [[1]], [[1]]).verify(exact=True);"
        "assert not {'scipy', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
