import shutil

import numpy as np
import pytest

from robustcvx import InputError
from robustcvx.datasets.laws import own_file
from robustcvx.harness import load_experiment

CONFIG = """
[data]
inliers = "file"
path = "rows.csv"
drop = ["y", "kind"]
eps = 0.1
attack = "none"

[[methods]]
name = "oracle"
"""
X = np.random.default_rng(0).normal(3, [4, 2, 1], (40, 3)).round(3)
Y = (X @ [1, -2, 3] + 5).round(6)
KIND = 2 + 5 * (X[:, 0] > 3)


def save(folder, rows=X, delimiter=",", name="rows.csv"):
    header = delimiter.join(["a", "b", "c", "y", "kind"])
    table = np.column_stack([rows, Y, KIND])
    np.savetxt(folder / name, table, "%.10g", delimiter, header=header, comments="")


@pytest.fixture
def folder(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "config.toml").write_text(CONFIG)
    save(project)
    return project


def trial(folder, *changes):
    return load_experiment(folder / "config.toml", changes).trials[0]


def test_the_truth_is_that_of_the_whole_file(folder):
    data = trial(folder, "task=pca", "data.k=2", "data.n=10 * d").recipe.draw(0)
    assert data.X.shape == (30, 3)
    assert len({tuple(row) for row in data.X} & {tuple(row) for row in X}) == 30
    np.testing.assert_allclose(data.mean, X.mean(axis=0))
    np.testing.assert_allclose(data.law.covariance(), np.cov(X.T, bias=True))
    axes = np.linalg.svd(X - X.mean(axis=0))[2][:2]
    np.testing.assert_allclose(np.abs(data.law.axes @ axes.T), np.eye(2), atol=1e-9)


@pytest.mark.parametrize(
    ("changes", "most"),
    [
        ("task=mean", 1e-12),
        ("task=sparse_mean; data.given.k=3", 1e-12),
        ("task=list_decode", 1e-12),
        ("task=covariance", 0.05),
        ("task=pca; data.k=1", 1e-4),
        ("task=mixture; data.drop=y; data.classes=kind; data.given.n_clusters=2", 0.15),
        ("task=regression; data.drop=kind; data.response=y", 1e-4),
        ("task=halfspace; data.drop=y; data.response=-1", 0.15),
        ("task=classification; data.drop=y; data.response=kind", 0.15),
    ],
)
def test_the_oracle_finds_a_clean_files_truth(folder, changes, most):
    assert trial(folder, *changes.split("; ")).run().metrics["error"] <= most


def test_test_rows_are_held_out(folder):
    changes = ("task=regression", "data.drop=kind", "data.response=y", "data.test_share=0.25")
    data = trial(folder, *changes).recipe.draw(0)
    assert (len(data.y), sorted([*data.y, *data.law.test[1]])) == (30, sorted(Y))


def test_a_trial_follows_the_numbers_not_their_place_or_format(folder, tmp_path):
    before = trial(folder)
    moved = shutil.copytree(folder, tmp_path / "moved")
    save(moved, delimiter=";", name="other.csv")
    np.save(moved / "rows.npy", X)
    for changes in ([], ["data.path=other.csv"], ["data.path=rows.npy", "data.drop="]):
        assert trial(moved, *changes).key == before.key
    save(folder, X + np.eye(40, 3) / 7)
    assert trial(folder).key != before.key
    with pytest.raises(InputError, match="changed since the run began"):
        before.recipe.draw(0)


def test_a_file_is_read_once(folder, monkeypatch):
    reads, read = [], own_file.read_samples
    monkeypatch.setattr(own_file, "read_samples", lambda *a, **k: reads.append(1) or read(*a, **k))
    experiment = load_experiment(folder / "config.toml", ["trials=3", "data.n=[10, 20]"])
    assert {one.run().status for one in experiment.trials} == {"ok"}
    assert len(reads) == 1


def test_a_column_left_out_unasked_is_noted(folder):
    (folder / "rows.csv").write_text("id,a\n" + "".join(f"{i},{x}\n" for i, x in enumerate(Y)))
    (note,) = load_experiment(folder / "config.toml", ["data.drop="]).notes
    assert note.startswith("rows.csv: Left out column 'id'")


def test_a_laws_folder_is_beside_the_config_and_outside_the_seed(folder):
    for name in ("here", "there"):
        (folder / name).mkdir()
        np.savez(folder / name / "MiniLLM384field_embeddings.npz", array1=X, array2=-X)
    block = "data={inliers=embeddings, eps=0.1, attack=none}"
    here, there = (trial(folder, block, f"data.folder={name}") for name in ("here", "there"))
    assert here.key == there.key
    np.testing.assert_allclose(here.recipe.draw(0).mean, X.mean(axis=0))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("data.path=row.csv", "Did you mean 'rows.csv'"),
        ("data.inliers=rows.csv", 'write inliers = "file" and path = "rows.csv"'),
        ('data.path="data\\new.csv"', "Write paths with /"),
        ("data.n=[10, 41]", "only 40 rows; n = 41"),
        ("data.drop=z", "Unknown column 'z'"),
        ("data.response=a", "mean has no response"),
        ("task=pca", "'k' is missing"),
        ("task=pca; data.k=4", "at most d = 3"),
        ("task=sparse_pca", "Unknown inliers 'file'"),
        ("task=regression", "'response' is missing"),
        ("task=regression; data.response=aa", "Did you mean 'a'"),
        ("task=halfspace; data.response=a", "take 40 values, not two"),
    ],
)
def test_a_mistake_is_named(folder, changes, message):
    with pytest.raises(InputError, match=message):
        trial(folder, *changes.split("; "))
