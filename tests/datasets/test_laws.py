from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from robustcvx import InputError
from robustcvx.datasets import INLIER_LAWS, contaminated
from robustcvx.datasets.laws.real import EMBEDDINGS_FILE

EMBEDDINGS = Path(__file__).parents[3] / "shared" / "data" / "embeddings"
SINGULAR = np.array([[4.0, 2, 0], [2, 1, 0], [0, 0, 0.5]])


def draw(law, **options):
    return INLIER_LAWS[law](np.random.default_rng(0), n=50_000, d=3, **options)


@pytest.mark.parametrize(
    ("law", "options"),
    [
        ("gaussian", {"least_variance": 0.01, "rotate": True}),
        ("gaussian", {"covariance": SINGULAR, "mean": 5}),
        ("student_t", {"dof": 8}),
        ("log_concave", {}),
        ("pareto", {"tail": 10}),
        ("bernoulli", {}),
        ("bernoulli", {"p": 0.05}),
    ],
)
def test_a_law_has_the_mean_and_covariance_that_it_states(law, options):
    inliers = draw(law, **options)
    covariance = inliers.covariance()
    assert inliers.rows.mean(axis=0) == pytest.approx(inliers.mean, abs=0.03 * inliers.scale)
    assert np.cov(inliers.rows.T) == pytest.approx(covariance, abs=0.06 * inliers.scale**2)
    assert inliers.scale**2 == pytest.approx(np.trace(covariance) / 3)


@pytest.mark.parametrize(
    ("law", "options", "reference"),
    [
        ("student_t", {}, stats.t(3)),
        ("pareto", {"tail": 2.5}, stats.pareto(2.5)),
        ("log_concave", {"marginal": "laplace"}, stats.laplace()),
        ("log_concave", {"marginal": "exponential"}, stats.expon()),
        ("log_concave", {"marginal": "uniform"}, stats.uniform()),
    ],
)
def test_a_coordinate_is_scipys_law_standardised(law, options, reference):
    inliers = draw(law, **options)
    column = (inliers.rows - inliers.mean)[:, 0] * reference.std() + reference.mean()
    assert stats.kstest(column, reference.cdf).pvalue > 0.001


def test_a_gaussian_has_the_mean_and_covariance_that_were_asked_for():
    chosen = draw("gaussian", covariance=SINGULAR, mean=[1, 2, 3])
    assert chosen.covariance() == pytest.approx(SINGULAR)
    assert chosen.mean.tolist() == [1, 2, 3]
    linear = draw("gaussian", least_variance=0.01, decay="linear").covariance()
    assert linear == pytest.approx(np.diag([1, 0.505, 0.01]))
    rotated = draw("gaussian", least_variance=0.01, rotate=True).covariance()
    assert np.linalg.eigvalsh(rotated) == pytest.approx([0.01, 0.1, 1])
    assert np.abs(np.triu(rotated, 1)).max() > 0.05


def polluted(folder, **options):
    return contaminated("embeddings", folder=folder, eps=0.1, attack="other_class", **options)


def test_one_sense_is_polluted_by_the_other(tmp_path):
    np.savez(tmp_path / EMBEDDINGS_FILE, array1=np.ones((30, 2)), array2=np.full((20, 2), 2))
    data = polluted(tmp_path, sense=2)
    assert data.X[:, 0].tolist() == np.where(data.is_inlier, 2, 1).tolist()
    assert (len(data.X), data.is_inlier.sum(), data.mean.tolist()) == (20, 18, [2, 2])


def test_a_wrong_embeddings_file_is_refused_by_name(tmp_path):
    path = tmp_path / EMBEDDINGS_FILE
    with pytest.raises(InputError, match=r"has no MiniLLM.*RobustMeanEstimation"):
        polluted(tmp_path)
    path.write_text("not an archive")
    with pytest.raises(InputError, match="plain numbers in array1"):
        polluted(tmp_path)
    np.savez(path, array1=np.ones((3, 2), dtype=object), array2=np.ones((3, 2)))
    with pytest.raises(InputError, match="allow_pickle=False"):
        polluted(tmp_path)


@pytest.mark.skipif(not EMBEDDINGS.is_dir(), reason="needs the embeddings")
def test_the_published_embeddings_load():
    data = polluted(str(EMBEDDINGS))
    assert (data.X.shape, data.is_inlier.sum()) == ((400, 384), 360)
