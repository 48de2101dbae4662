"""Matrix constraints, matrices that are sums of squares, and products of inequalities."""

import itertools
import math
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from robustcvx import InputError, TooLargeError, sos
from robustcvx.sos.identity import Block
from robustcvx.sos.weights import Matrix, Product

x, y, z = sos.variables("x", 3)
# Henrion and Lasserre (2006), example II-E: -4 at (0, ±2).
PMI = np.array([[1 - 4 * x * y, x], [x, 4 - x**2 - y**2]])


def assert_proved(found, truth, path):
    assert found.status == "certified" and truth - 1e-5 <= found.bound <= truth + 1e-12
    found.certificate.save(path / "proof.json")
    proof = sos.Certificate.load(path / "proof.json")
    assert proof.verify() and proof.verify(exact=True)
    rest = proof.polynomial - proof.bound - sum(g * f**2 for g, f in proof.squares())
    assert np.abs(rest.coefficients).max(initial=0) < 1e-8
    assert not replace(proof, bound=truth + 1e-3).verify()
    return proof


def test_a_polynomial_matrix_inequality(tmp_path):
    found = sos.minimize(-(x**2) - y**2, 4, psd=[PMI])
    proof = assert_proved(found, -4, tmp_path)
    assert found.minimizers == pytest.approx(np.array([[0, -2], [0, 2]]), abs=1e-3)
    assert "; " in proof.text() and r"\begin{bmatrix}" in proof.latex()
    assert not replace(proof, psd=()).verify()


@pytest.mark.parametrize("unit", [300])
def test_a_linear_matrix_inequality_agrees_with_cvxpy(unit, tmp_path):
    A = np.random.default_rng(0).standard_normal((2, 3, 3))
    A += A.transpose(0, 2, 1)
    v, M = cp.Variable(2), np.eye(3) + A[0] * x / unit + A[1] * y
    inside = np.eye(3) + A[0] * v[0] + A[1] * v[1] >> 0
    truth = cp.Problem(cp.Minimize(v[0] + 2 * v[1]), [inside]).solve("CLARABEL")
    p, t = x / unit + 2 * y, cp.Variable()
    found = sos.minimize(p, psd=[M])
    assert_proved(found, truth + 1e-7, tmp_path)
    assert found.minimizers[0] / [unit, 1] == pytest.approx(v.value, abs=1e-3)
    E, claim = sos.PseudoExpectation([x, y], 2, psd=[M]), sos.SumOfSquares(p - t, psd=[M])
    dual = cp.Problem(cp.Minimize(E(p)), E.constraints).solve("CLARABEL")
    primal = cp.Problem(cp.Maximize(t), claim.constraints).solve("CLARABEL")
    assert (primal, dual) == pytest.approx((truth, truth), abs=1e-5)


@pytest.mark.parametrize("sparsity", ["dense", "correlative", "term"])
def test_matrix_constraints_along_a_chain(sparsity, tmp_path):
    v = sos.variables("v", 4)
    discs = [[[1 + a, b], [b, 1 - a]] for a, b in itertools.pairwise(v)]  # a² + b² ≤ 1
    assert_proved(sos.minimize(v.sum(), 4, psd=discs, sparsity=sparsity), -math.sqrt(8), tmp_path)


def test_a_forged_weight_is_refused():
    one, zero = sos.constant(1), np.zeros((2, 1), np.int16)
    M = Matrix(((one, x), (x, one)))
    block = Block(M, zero, rows=np.array([0, 1]))
    proof = sos.Certificate(2 * x + 4, 0.0, x.names, (block,), (np.eye(2) + 1,), psd=(M,))
    assert proof.verify(exact=True)
    for rows in (None, np.array([0, 2]), np.array([0, -1]), np.array([0]), np.array([0.0, 1])):
        assert not replace(proof, blocks=(replace(block, rows=rows),)).verify()
    block = Block(Product((x, 1 - x)), zero[:1])
    proof = sos.Certificate(x - x**2, 0.0, x.names, (block,), (np.eye(1),), (x, 1 - x))
    assert proof.verify(exact=True) and not replace(proof, inequalities=(x,)).verify()


def test_a_product_is_not_rounded():
    # The stored coefficients of (x - 0.1)(x - 0.7) are negative at one of the two roots.
    gs = (x - 0.1, 0.7 - x)
    block = Block(Product(gs), np.zeros((1, 1), np.int16))
    proof = sos.Certificate(gs[0] * gs[1], 0.0, x.names, (block,), (np.eye(1),), gs)
    assert not proof.verify(exact=True)


def test_a_matrix_with_unknown_coefficients_as_a_sum_of_squares():
    def least(matrix, **options):
        t = cp.Variable()
        claim = sos.SumOfSquares(matrix + np.eye(2) * sos.constant(t), **options)
        return cp.Problem(cp.Minimize(t), claim.constraints).solve("CLARABEL")

    # The least eigenvalues are x² - |x| and -|x|; a variable named y must not be taken for ours.
    w = sos.variables("y", 1)[0]
    assert least(np.array([[w**2, w], [w, w**2]])) == pytest.approx(0.25, abs=1e-6)
    swap = np.array([[0, x], [x, 0]])
    assert least(swap) == math.inf
    assert least(swap, inequalities=[4 - x**2]) == pytest.approx(2, abs=1e-6)
    assert least(swap, equalities=[x - 3]) == pytest.approx(3, abs=1e-6)
    assert least(swap, psd=[[[5, x], [x, 5]]]) == pytest.approx(5, abs=1e-6)
    assert least(swap * x, equalities=[x**2 - 1], sparsity="term") == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("p", "inequalities", "truth"),
    [
        (1.1 - x**2, [1 + x, 1 - x], 0.1),
        (x * y, [x, 1 - x, y, 1 - y], 0),
        (x * y * z, [x, 1 - x, y, 1 - y, z, 1 - z], 0),
        (-(x**2), [x / 3 - 0.1, 70.7 - 10 * x], -(7.07**2)),
    ],
)
def test_products_of_inequalities(p, inequalities, truth, tmp_path):
    assert_proved(sos.minimize(p, inequalities=inequalities), truth, tmp_path)
    assert sos.minimize(p, inequalities=inequalities, products=False).bound < truth - 1e-3


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_inequalities_of_any_size_need_no_products(size):
    found = sos.minimize(x, inequalities=[size * (1 - x), size * (1 + x)])
    assert found.bound == pytest.approx(-1, abs=1e-6)


def test_products_do_not_swamp_a_program():
    v = sos.variables("v", 40)
    box = [*v, *(1 - v)]
    assert sos.SumOfSquares((v.sum() - 1) ** 2, inequalities=box).sides.count(1) == 80 + 40
    every = sos.SumOfSquares(
        (v[:5].sum() - 1) ** 2, inequalities=[*v[:5], *(1 - v[:5])], products=True
    )
    assert every.sides.count(1) == 10 + math.comb(10, 2)
    faces = 1 + np.random.default_rng(0).standard_normal((300, 40)) @ v
    assert sos.SumOfSquares((v.sum() - 1) ** 2, inequalities=faces).sides.count(1) == 300
    with pytest.raises(TooLargeError, match="products"):
        sos.SumOfSquares((v.sum() - 1) ** 2, inequalities=faces, products=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inequalities": np.array([[1, x], [x, 1]])}, r"psd=\[M\]"),
        ({"inequalities": [PMI]}, r"psd=\[M\]"),
        ({"psd": PMI}, "square array"),
        ({"psd": [[[1, x], [y, 1]]]}, "symmetric"),
        ({"psd": [[[1, x], [x]]]}, "square array"),
        ({"psd": [[[x * cp.Variable()]]]}, "must be numbers"),
        ({"psd": [PMI * x], "degree": 2}, "at least 3"),
        ({"products": "all"}, "products"),
    ],
)
def test_bad_constraints_name_their_cause(options, cause):
    for state in (sos.minimize, sos.SumOfSquares):
        with pytest.raises(InputError, match=cause):
            state(x, **options)
