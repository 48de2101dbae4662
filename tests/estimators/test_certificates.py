"""One protocol for every task's certificate, and the bounds for regression and PCA."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness import TASKS


def test_every_certificate_keeps_to_the_protocol_and_every_type_is_exported():
    X = np.random.default_rng(0).standard_normal((3000, 3))
    y = X[:, 0] + np.random.default_rng(1).standard_normal(3000)
    for found, data in (
        (rcx.robust_mean(X, 0.05), [X]),
        (rcx.sparse_mean(X, 0.05, 1), [X]),
        (rcx.robust_covariance(X, 0.05), [X]),
        (rcx.robust_pca(X, 0.05, 1), [X]),
        (rcx.list_decode(X, 0.5, sigma=1.0), [X]),
        (rcx.robust_regression(X, y, 0.05, sigma=1.0), [X, y]),
        (rcx.robust_halfspace(X, X[:, 0] > 0, 0.05), [X, X[:, 0] > 0]),
    ):
        certificate = found.certificate
        assert isinstance(certificate, rcx.Certificate) and found.status == "certified"
        assert certificate.value <= certificate.threshold and certificate.verify(*data)
        assert {type(found).__name__, type(certificate).__name__} <= set(rcx.__all__)


ATTACKS = st.builds(
    dict,
    name=st.just("groups"),
    position=st.floats(0, 8),
    offset=st.floats(0, 6),
    spread=st.floats(0, 1),
    removal=st.sampled_from([None, [0, 9.0, 0], [0, -9.0, 0], [0, 0, -9.0]]),
)


@settings(max_examples=25)
@given(ATTACKS, st.floats(-2, 2))
def test_a_regressions_bound_holds_for_any_model(attack, miss):
    data = contaminated("linear", n=3000, d=3, least_variance=0.01, eps=0.05, attack=attack)
    model = replace(data.law.model, value=data.law.model.value + miss)
    certificate = rcx.ResidualCertificate.of(data.X, data.y, model, 0.05, 1.0)
    assert TASKS["regression"].measure(model, data)["error"] <= certificate.error_bound


def test_a_regressions_certificate_can_fail():
    data = contaminated("linear", n=3000, d=3, eps=0.3, attack="vertical", residual=20)
    low, right = (rcx.robust_regression(*data.inputs, eps, sigma=1.0) for eps in (0.02, 0.3))
    assert (low.status, right.status) == ("above_threshold", "certified")
    assert not low.certificate.verify(*data.inputs)
    assert not right.certificate.verify(data.X, data.y + 3)
    assert not replace(right.certificate, error_bound=0.1).verify(*data.inputs)


@settings(max_examples=15)
@given(ATTACKS, st.sampled_from(["auto", "filter"]))
def test_an_axiss_bound_holds(attack, method):
    data = contaminated("wide_axes", n=4000, d=3, variance=6, eps=0.05, attack=attack)
    found = rcx.robust_pca(data.X, 0.05, 1, method=method)
    axis = found.value[0]
    assert 1 - axis @ data.law.covariance() @ axis / 6 <= found.certificate.error_bound
    assert found.certificate.verify(data.X) == (found.status == "certified")


def test_an_axis_that_outliers_made_is_not_certified():
    X = np.random.default_rng(0).standard_normal((4000, 3)) * [3, 1, 1]
    good = rcx.robust_pca(X, 0.01, 1)
    assert good.certificate.error_bound < 0.6
    assert not replace(good.certificate, axis=np.eye(3)[1]).verify(X)
    X[:600, 1] += 30
    assert rcx.robust_pca(X, 0.01, 1).status == "above_threshold"


@pytest.mark.parametrize("d", [10, 100, 360, 450])
def test_a_regressions_bound_allows_for_a_fit_that_follows_the_noise(d):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((400, d)), rng.standard_normal(400)
    model = rcx.robust_regression(X, y, 0, method="least_squares")
    bound = rcx.ResidualCertificate.of(X, y, model, 0.01, 1.0).error_bound
    assert np.linalg.norm(model.value) < bound
    assert np.isfinite(bound) == (d <= 100)
