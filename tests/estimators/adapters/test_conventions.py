import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import robustcvx as rcx
from robustcvx.estimators import adapters

DEFAULTS = [getattr(rcx, name)() for name in adapters.__all__]


def table():
    X = pd.DataFrame(np.random.default_rng(0).standard_normal((120, 3)), columns=list("abc"))
    return X, (X["a"] > 0).astype(int)


@pytest.mark.filterwarnings("ignore:X .* feature names")  # the checks mix arrays and tables
@pytest.mark.parametrize("estimator", [*DEFAULTS, rcx.RobustClassifier(loss="halfspace")], ids=str)
def test_scikit_learns_checks_pass(estimator):
    name = type(estimator).__name__
    estimator_checks.check_estimator(estimator, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency(name, estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out_pandas(name, estimator)
        estimator_checks.check_set_output_transform_pandas(name, estimator)


def test_the_checks_that_an_option_can_change_pass():
    hinge, whitening = rcx.RobustClassifier(loss="hinge"), rcx.RobustPCA(1, whiten=True)
    estimator_checks.check_classifiers_train("hinge", hinge)
    estimator_checks.check_classifiers_one_label("hinge", hinge)
    estimator_checks.check_transformer_general("whitening", whitening)
    estimator_checks.check_fit2d_1sample("whitening", whitening)


@pytest.mark.parametrize("estimator", [rcx.RobustLocation(), rcx.RobustPCA(2)], ids=str)
def test_inverse_transform_refuses_rows_of_another_width(estimator):
    with pytest.raises(rcx.InputError, match="columns; it has 1"):
        clone(estimator).fit(table()[0]).inverse_transform(np.ones((4, 1)))


@pytest.mark.parametrize("estimator", DEFAULTS, ids=str)
def test_a_pipeline_is_searched_and_pickled(estimator):
    X, y = table()
    pipeline = make_pipeline(StandardScaler(), estimator).set_output(transform="pandas")
    grid = {f"{pipeline.steps[-1][0]}__eps": [0.02, 0.1]}
    scoring = None if hasattr(estimator, "score") else "roc_auc"
    search = GridSearchCV(pipeline, grid, scoring=scoring, cv=2, error_score="raise").fit(X, y)
    copy = pickle.loads(pickle.dumps(search))
    assert copy.score(X, y) == pytest.approx(search.score(X, y))
    fitted = copy.best_estimator_[-1]
    assert list(fitted.feature_names_in_) == list("abc")
    assert fitted.weights_.shape == (120,)
    assert fitted.weights_.sum() == pytest.approx(1)
    assert isinstance(fitted.result_, rcx.Estimate)


@pytest.mark.parametrize("estimator", DEFAULTS, ids=str)
def test_bad_parameters_are_named_by_fit(estimator):
    for name, value in [("eps", 0.7), ("method", "atuo"), ("method_options", {"nothing": 1})]:
        with pytest.raises(rcx.InputError, match=r"eps|'auto'|'nothing'"):
            clone(estimator).set_params(**{name: value}).fit(*table())


@pytest.mark.parametrize("state", [int, np.random.RandomState, np.random.default_rng])
def test_every_kind_of_random_state_decides_the_answer(state):
    X, _ = table()
    first, again, other = (
        rcx.RobustLocation(method="ransac", random_state=state(seed)).fit(X).location_
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


def test_the_classes_are_listed_but_loaded_only_on_first_use():
    script = (
        "import sys, robustcvx as rcx; assert 'RobustPCA' in dir(rcx);"
        "assert not hasattr(rcx, 'RobustNothing') and not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
