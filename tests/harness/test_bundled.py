"""Every bundled config loads at each of its sizes, and runs to a report at a tiny one."""

import tomllib
from typing import get_args

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from robustcvx import load_results
from robustcvx.datasets.laws.real_tables import AnyTable, ClassificationTable
from robustcvx.datasets.sources import DATA_VARIABLE, EUROPE_STEM
from robustcvx.harness import ResultFolder, load_experiment, write_report
from robustcvx.harness.config.bundled import bundled_configs

CONFIGS = bundled_configs()
TINY = {"n": 200, "d": 4, "k": 2, "components": 2}


@pytest.fixture(scope="module")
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


@pytest.fixture(autouse=True)
def use_stand_ins(stand_ins, monkeypatch):
    monkeypatch.setenv(DATA_VARIABLE, str(stand_ins))


def written(name):
    return tomllib.loads(CONFIGS[name].read_text(encoding="utf-8"))


def shrunk(value):
    """A data block's value as TOML, with tiny sizes and one value on each axis but the attack."""
    if isinstance(value, list):
        return shrunk(value[len(value) // 2])
    if not isinstance(value, dict):
        return repr(value).lower() if isinstance(value, bool) else repr(value)
    small = {key: shrunk(TINY.get(key, one)) for key, one in value.items() if key != "zip"}
    if value.get("name") == "search":
        small |= {"evaluations": 2, "replays": 1}
    if isinstance(value.get("attack"), list):
        small["attack"] = f"[{', '.join(map(shrunk, value['attack']))}]"
    if "worst_over" in value:
        small["worst_over"] = repr(value["worst_over"])
    if "n_clusters" in value:
        small["n_clusters"] = TINY["components"]
    return "{" + ", ".join(f"{key} = {one}" for key, one in small.items()) + "}"


def run_here(name, changes, out):
    experiment, folder = load_experiment(name, changes), ResultFolder(out)
    with folder.claimed():
        folder.begin(experiment.manifest)
        for trial in experiment.trials:
            folder.save(trial.record(trial.run()))
    return folder


@pytest.mark.parametrize("name", CONFIGS)
def test_it_loads_at_each_size_and_the_quick_one_has_less_to_do(name):
    full, quick, *_ = (
        load_experiment(name, size=size, runs_here=False)
        for size in (None, "quick", *written(name).get("sizes", ()))
    )
    assert 0 < len(quick.trials) < len(full.trials)


@pytest.mark.parametrize("name", CONFIGS)
def test_it_runs_to_a_report_at_a_tiny_size(name, tmp_path):
    blocks = written(name)["data"]
    blocks = ", ".join(map(shrunk, blocks if isinstance(blocks, list) else [blocks]))
    report = write_report(run_here(name, ["trials=1", f"data=[{blocks}]"], tmp_path))
    assert report.setbacks == []
    assert report.tables
    assert np.isfinite(load_results(tmp_path).error).all()


def test_the_filters_error_is_flat_in_d_while_the_medians_grows_as_its_root(tmp_path):
    methods = "methods=[auto, filter, near_linear, coordinate_median, geometric_median]"
    changes = ["trials=1", "data-=[Rows, Share]", "data.n=10_000", "data.d=[4, 64]", methods]
    results = load_results(run_here("scaling", changes, tmp_path).path)
    worst = results.pivot_table("error", "method", "d", aggfunc="max")
    growth = worst[64] / worst[4]
    assert growth[["auto", "filter", "near_linear"]].max() < 1.5
    assert growth[["coordinate_median", "geometric_median"]].between(3, 5).all()
