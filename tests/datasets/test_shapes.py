import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from robustcvx import InputError
from robustcvx.datasets import contaminated


def outliers(data):
    return data.X[~data.is_inlier] - data.mean


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-6, 6), st.integers(1, 4), st.floats(0, 1))
def test_the_mean_moves_by_the_position_for_any_number_of_axes(position, axes, mirrored):
    options = {"position": position, "axes": axes, "spread": 0.0, "across": 0.0}
    data = contaminated(n=24_000, d=4, eps=0.1, attack="groups", mirrored=mirrored, **options)
    shift = np.linalg.norm(outliers(data).mean(axis=0))
    assert shift == pytest.approx(abs(position * (1 - 2 * mirrored)), abs=0.4)


def test_each_group_has_its_size_and_spreads():
    options = {"position": [3, 30], "size": [3, 1], "spread": [0.5, 2], "across": [0, 2]}
    rows = outliers(contaminated(n=20_000, d=3, eps=0.2, attack="groups", support=1, **options))
    along = np.abs(rows[:, np.abs(rows.mean(axis=0)).argmax()])
    near, far = rows[along < 15], rows[along > 15]
    assert (len(near), len(far)) == (3000, 1000)
    assert np.sort(near.std(axis=0)) == pytest.approx([0, 0, 0.5], abs=0.03)
    assert far.std(axis=0) == pytest.approx(2, rel=0.1)


def test_a_profile_has_the_quantiles_asked_for():
    data = contaminated(n=10_000, d=1, eps=0.1, attack="profile", quantiles=[1, 2, 10])
    assert np.quantile(np.abs(outliers(data)), [0, 0.5, 1]) == pytest.approx([1, 2, 10], abs=0.02)


def test_positions_are_in_the_axiss_own_deviations():
    options = {"direction": "low_variance", "position": 5, "spread": 0, "across": 0}
    data = contaminated(
        n=100, d=2, covariance=[[4, 0], [0, 1e-4]], eps=0.1, attack="groups", **options
    )
    assert np.abs(outliers(data)) == pytest.approx(np.tile([0, 0.05], (10, 1)), abs=1e-6)


def test_a_steep_removal_takes_the_tail():
    options = {"removal": [-1000, 0, 0], "adds": False}
    data = contaminated(n=100_000, d=1, eps=0.1, attack="groups", **options)
    assert abs(data.X.mean() - data.mean[0]) == pytest.approx(norm.pdf(norm.ppf(0.9)) / 0.9, 0.05)


def test_a_regressions_response_is_the_residual():
    options = {"offset": 3, "slope": 2, "spread": 0.5, "noise": 0, "mirrored": 0}
    data = contaminated(
        "linear", n=5000, d=3, noise=2, eps=0.2, attack={"name": "groups", **options}
    )
    residuals = (data.y - data.law.model.predict(data.X))[~data.is_inlier]
    assert (residuals.mean(), residuals.std()) == pytest.approx((6, 2), rel=0.08)


def test_a_classifiers_response_is_the_depth_on_the_wrong_side():
    attack = {"name": "groups", "offset": 1.5, "noise": 0, "mirrored": 0.5}
    data = contaminated("halfspace", n=200, d=3, eps=0.1, attack=attack)
    margins = (data.y * data.law.model.predict(data.X))[~data.is_inlier]
    assert margins == pytest.approx(-1.5, abs=1e-6)


def test_lists_of_different_lengths_are_refused():
    with pytest.raises(InputError, match="one number for each group"):
        contaminated(n=50, d=2, eps=0.1, attack="groups", position=[1, 2], size=[1, 2, 3])
