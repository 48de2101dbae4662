import cvxpy as cp
import numpy as np
import pytest

import robustcvx as rcx
from tests.planted import planted


@pytest.mark.parametrize("X", [planted("cluster", 5, n=60, d=3), [[0, 0]] * 2 + [[1, 0], [0, 1]]])
def test_the_geometric_median_solves_its_cone_program(X):
    center = cp.Variable(len(X[0]))
    cp.Problem(cp.Minimize(sum(cp.norm(center - np.array(row)) for row in X))).solve("CLARABEL")
    result = rcx.robust_mean(X, 0.1, method="geometric_median")
    np.testing.assert_allclose(result.value, center.value, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("sample_mean", 22), ("coordinate_median", 3), ("geometric_median", 3), ("pruning", 2.5)],
)
def test_closed_forms_that_say_they_are_not_certified(method, expected):
    result = rcx.robust_mean([1, 2, 3, 4, 100], 0.2, method=method)
    assert result.value == pytest.approx([expected])
    assert (result.status, result.certificate) == ("uncertified", None)
