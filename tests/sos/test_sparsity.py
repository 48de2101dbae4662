import itertools

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments import sparse_polynomials as problems
from robustcvx import InputError, TooLargeError, sos
from robustcvx.sos.cliques import chordal_cliques


def sides(found):
    return [block.side for block in found.certificate.blocks]


def best(sense, value, constraints):
    return cp.Problem(sense(value), constraints).solve("CLARABEL")


@given(st.integers(0, 2**32), st.integers(1, 14), st.floats(0, 1))
def test_cliques_are_those_of_a_chordal_cover(seed, count, density):
    graph = nx.gnp_random_graph(count, density, seed)
    cliques = [frozenset(c.tolist()) for c in chordal_cliques(nx.to_numpy_array(graph))]
    cover = nx.compose_all(map(nx.complete_graph, cliques))
    assert nx.is_chordal(cover) and all(cover.has_edge(*edge) for edge in graph.edges)
    assert sorted(map(sorted, cliques)) == sorted(map(sorted, nx.find_cliques(cover)))
    assert len(cover) == count


@pytest.mark.parametrize(
    ("p", "sparsity", "side"),
    [(problems.rosenbrock(9), "correlative", 6), (problems.broyden_banded(5), "term", 16)],
)
def test_known_minima_from_small_blocks(p, sparsity, side, tmp_path):
    found = sos.minimize(p)
    assert (found.status, found.sparsity) == ("certified", sparsity) and max(sides(found)) <= side
    assert -1e-5 < found.bound <= 0 and p(found.minimizers[0]) < 1e-6
    assert not found.may_be_weaker and "weaker" not in found.message
    found.certificate.save(tmp_path / "proof.json")
    assert sos.Certificate.load(tmp_path / "proof.json").verify(exact=True)


def test_a_weaker_program_says_so_and_auto_goes_on_to_the_dense_one():
    x = sos.variables("x", 3)
    # Nie and Demmel's example, whose two cliques can't share the slack between them.
    p = x[0] ** 4 + (x[0] * x[1] - 1) ** 2 + (x[1] * x[2]) ** 2 + (x[2] ** 2 - 1) ** 2
    weak = sos.minimize(p, sparsity="correlative")
    assert weak.bound < 0.1 and weak.may_be_weaker and 'sparsity="dense"' in weak.message
    z = sos.variables("z", 4)
    found = sos.minimize(p + sum(z**4 + (z - 1) ** 4))  # each of these adds 1/8
    assert found.bound == pytest.approx(sos.minimize(p).bound + 0.5, abs=1e-4)
    assert found.bound > 1.3 and not found.may_be_weaker and max(sides(found)) <= 10


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from(["correlative", "term"]), st.booleans())
def test_no_bound_is_above_brute_force(seed, sparsity, binary):
    x, rng = sos.variables("x", 6), np.random.default_rng(seed)
    p = sum(rng.normal() * np.prod(rng.choice(x, rng.integers(1, 4))) for _ in range(8))
    rule = {"equalities": x**2 - x} if binary else {"inequalities": 1 - x**2}
    found = sos.minimize(p, 4, sparsity=sparsity, **rule)
    points = list(itertools.product([0, 1] if binary else np.linspace(-1, 1, 5), repeat=6))
    assert -np.inf < found.bound <= p(points, x).min() and found.certificate.verify()


def test_minimizers_are_joined_across_the_cliques():
    x = sos.variables("x", 60)
    # Each variable is -1 or 2, and its neighbour is the other.
    p = sum(((x + 1) * (x - 2)) ** 2) + sum((x[1:] + x[:-1] - 1) ** 2)
    points = sos.minimize(p, sparsity="correlative").minimizers
    assert points == pytest.approx(np.array([[-1, 2] * 30, [2, -1] * 30]), abs=1e-3)


def test_a_constrained_chain_matches_dynamic_programming():
    p, inequalities = problems.chain_in_a_box(55)
    x, grid = sos.variables("x", 55), np.linspace(-1, 1, 201)
    cost = np.zeros(len(grid))
    for k in range(54):
        own = (p.exponents[:, k] > 0) | ((k == 53) & (p.exponents[:, 54] > 0))
        own &= ~p.exponents[:, :k].any(axis=1)
        link = sos.Polynomial(x[k : k + 2], p.exponents[own, k : k + 2], p.coefficients[own])
        cost = (link(np.stack(np.meshgrid(grid, grid), -1), x[k : k + 2]) + cost).min(axis=1)
    found = sos.minimize(p, inequalities=inequalities)
    assert cost.min() - 0.01 < found.bound <= cost.min() and max(sides(found)) == 6
    (point,) = found.minimizers
    assert p(point) <= cost.min() + 1e-4 and np.abs(point).max() <= 1 + 1e-6


def test_the_classes_split_a_quadratic_and_lose_nothing():
    x, t = sos.variables("x", 40), cp.Variable()
    p, truth = x[1:] @ x[:-1], -np.cos(np.pi / 41)  # half the least eigenvalue of a path
    claim = sos.SumOfSquares(p - (x @ x) * t)
    E = sos.PseudoExpectation(x, 2, equalities=[x @ x - 1], support=p)
    assert max(claim.sides) == 2 and max(map(len, E.bases)) == 3
    assert not (claim.may_be_weaker or E.may_be_weaker)
    assert best(cp.Maximize, t, claim.constraints) == pytest.approx(truth, abs=1e-6)
    assert best(cp.Minimize, E(p), E.constraints) == pytest.approx(truth, abs=1e-6)
    for call in (lambda: E(x[0] * x[2]), lambda: E.moment_matrix):
        with pytest.raises(InputError, match='sparsity="dense"'):
            call()
    assert sos.PseudoExpectation(x, 2).sparsity == "dense"


def test_the_classes_warn_if_only_a_weaker_program_fits():
    p = problems.rosenbrock(80)
    with pytest.warns(UserWarning, match="may be weaker"):
        claim = sos.SumOfSquares(p)
    with pytest.warns(UserWarning, match="may be weaker"):
        E = sos.PseudoExpectation(p.names, 4, support=p)
    assert claim.may_be_weaker and E.sparsity == "correlative" and max(claim.sides) == 6
    with pytest.raises(TooLargeError):
        sos.SumOfSquares(p, sparsity="dense")
    with pytest.raises(InputError, match="sparsity"):
        sos.minimize(p, sparsity=True)


def test_a_dense_quartic_in_70_variables_is_refused():
    x = sos.variables("x", 70)
    with pytest.raises(TooLargeError, match="side 2,556"):
        sos.minimize(sum(x**4) + sum(x) ** 2, sparsity="dense")
