from typing import get_args

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from robustcvx.datasets.laws.real_tables import AnyTable, ClassificationTable
from robustcvx.datasets.sources import DATA_VARIABLE, EUROPE_STEM


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    """Small files in the formats of other people's data."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    X, people = rng.standard_normal((200, 20)), np.arange(200)
    np.savetxt(folder / f"{EUROPE_STEM}.eigs", np.c_[people, people, X / 100], fmt="%g")
    np.savetxt(folder / f"{EUROPE_STEM}.eval", [4, 3, *[1] * 18])
    places = [f"{i}\t{'AB'[int(x > 0)]}\t{x}\t{y}" for i, (x, y) in enumerate(X[:, :2])]
    (folder / "PCA.txt").write_text("\n".join(["ID\talabels\tlongitude\tlatitude", *places]))
    X, labels = X[:, :4], np.sign(X[:, :1])
    np.savez(folder / "MiniLLM384field_embeddings.npz", array1=X, array2=X + 2)
    for name in ("cardio", "ionosphere", "musk", "satimage-2"):
        savemat(folder / f"{name}.mat", {"X": X, "y": (X[:, :1] > 1.5) * 1.0})
    for name, rows, y in (
        ("qsar", X, X[:, :1] + X[:, 1:2] ** 2),
        ("enron_data", csc_array(X), labels),
    ):
        savemat(
            folder / f"{name}.mat", {"X_train": rows, "y_train": y, "X_test": rows, "y_test": y}
        )
    for name in get_args(AnyTable):
        y = labels if name in get_args(ClassificationTable) else X[:, :1] + X[:, 1:2] ** 2
        header = {"header": "hr,StoreID,c,d,y", "comments": ""}
        np.savetxt(folder / f"{name}.csv.gz", np.c_[X, y], "%g", ",", **header)
    for number in (8, 13, 36):
        attack = {"X_attack": csc_array(5 * X[:2]), "y_attack": -labels[:2]}
        savemat(folder / f"enron_attack_eps0.01_grad_{number}.mat", attack)
    return folder


@pytest.fixture
def without_figures(monkeypatch):
    """For tests that look at no figure: drawing takes most of a small run's time."""
    monkeypatch.setattr("robustcvx.harness.reports.report._write_figures", lambda *_: [])


@pytest.fixture
def use_stand_ins(stand_ins, monkeypatch):
    monkeypatch.setenv(DATA_VARIABLE, str(stand_ins))
