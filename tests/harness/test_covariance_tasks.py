"""The covariance and PCA tasks: their attacks, laws, metrics and configs."""

from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import subspace_angles

import robustcvx as rcx
from robustcvx.datasets import contaminated
from robustcvx.harness.experiment import load_experiment
from robustcvx.harness.tasks.covariance import largest_angle, relative_errors

ROOT = Path(__file__).parents[2]
EUROPE = ROOT.parent / "shared" / "data" / "europe"


def test_the_metrics_have_their_closed_forms():
    A = np.random.default_rng(0).standard_normal((3, 3)) * [1e-6, 1, 1e6]
    found = A.T @ np.diag([1.3, 0.6, 1]) @ A
    assert relative_errors(found, A.T @ A) == pytest.approx((0.5, 0.4))
    plane = np.array([[1.0, 2, 1], [0, 1, 3]])
    expected = np.degrees(subspace_angles(plane.T, np.eye(3, 2)).max())
    assert largest_angle(plane, np.eye(2, 3)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("attack", "spectrum"),
    [
        ({"attack": "white_cluster", "distance": 3, "spread": 0.5}, [0.25, 0.25, 9.25]),
        ({"attack": "stretch", "count": 2, "spread": 2, "rest": 0}, [0, 4, 4]),
        ({"attack": "white_scales", "count": 1}, [0.01, 0.01, 4.01]),
        ({"attack": "at_the_mean"}, [0, 0, 0]),
    ],
)
def test_attacks_measure_mahalanobis_lengths(attack, spectrum):
    data = contaminated(n=20_000, d=3, least_variance=1e-6, rotate=True, eps=0.4, **attack)
    root = np.linalg.cholesky(data.law.covariance())
    Z = np.linalg.solve(root, (data.X[~data.is_inlier] - data.mean).T)
    assert np.linalg.eigvalsh(Z @ Z.T / 8000) == pytest.approx(spectrum, rel=0.07, abs=1e-6)


def test_the_skewed_box_has_the_published_sides():
    data = contaminated("wide_axes", n=20_000, d=4, eps=0.4, attack="skewed_box")
    sides = np.linalg.eigvalsh(np.cov(data.X[~data.is_inlier].T))
    assert sides == pytest.approx([1 / 6, 1 / 6, 1.28, 10100 / 3], rel=0.06)


@pytest.mark.parametrize(
    ("name", "n", "d", "limit"), [("covariance", 3600, 6, 0.35), ("pca", 1000, 100, 15)]
)
def test_the_default_and_the_oracle_do_well_in_each_config(name, n, d, limit):
    """At a smaller size, which has the config's sampling error."""
    changes = ["trials=1", f"data.n={n}", f"data.d={d}", "methods=[auto, oracle]"]
    for trial in load_experiment(name, changes).trials:
        assert trial.run().metrics["error"] < limit


def test_a_missing_europe_folder_names_the_source(tmp_path):
    with pytest.raises(rcx.InputError, match="NovembreLab"):
        contaminated("europe", folder=tmp_path, eps=0.1, attack="none")


@pytest.mark.skipif(not EUROPE.exists(), reason="needs the Europe data")
def test_the_map_of_europe_comes_back():
    data = contaminated("europe", folder=EUROPE, rotate=True, eps=0.1, attack="europe_box")
    assert data.X.shape == (1387 + 154, 20)
    for method, low, high in (("auto", 0, 7), ("sample_pca", 75, 90)):
        plane = rcx.robust_pca(data.X, 0.1, 2, method=method).value
        assert low <= largest_angle(plane, data.law.axes) < high


@pytest.mark.skipif(not EUROPE.exists(), reason="needs the Europe data")
def test_one_rotation_turns_europe_and_its_noise():
    data = contaminated("europe", folder=EUROPE, rotate=True, eps=0.1, attack="europe_box")
    lattice = 24 * data.X[~data.is_inlier] @ data.law.rotation.T
    assert set(lattice.round(6).flat) == {0, 1, 2, 3}
    assert not np.allclose(data.law.rotation, np.eye(20))
