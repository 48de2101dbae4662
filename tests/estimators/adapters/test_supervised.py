import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier

import robustcvx as rcx


def three_classes(n=900):
    labels = np.arange(n) % 3
    X = np.random.default_rng(0).standard_normal((n, 4)) + 4 * np.eye(4)[labels]
    return X, np.array(["ash", "elm", "oak"])[labels]


def test_the_regressor_agrees_with_ridge_on_the_inliers():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 3))
    y = X @ [2, -1, 0] + 3 + 0.1 * rng.standard_normal(1000)
    X[:80], y[:80] = 10, -20
    ours, theirs = rcx.RobustRegressor(ridge=5).fit(X, y), Ridge(5).fit(X[80:], y[80:])
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=0.005)
    assert ours.predict(X[80:]) == pytest.approx(theirs.predict(X[80:]), abs=0.02)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "halfspace"])
def test_three_classes_are_learnt_despite_mislabelled_far_rows(loss):
    X, y = three_classes()
    X[:36], y[:36] = 0.1 * X[:36] + [30, 0, 0, 0], "oak"
    fitted = rcx.RobustClassifier(loss=loss).fit(X, y)
    assert fitted.score(X[36:], y[36:]) > 0.98
    assert fitted.weights_[:36].sum() < 0.005  # they began with 0.04
    assert hasattr(fitted, "predict_proba") == (loss == "logistic")


@pytest.mark.parametrize("classes", [2, 3])
def test_with_no_outliers_allowed_the_probabilities_are_scikit_learns(classes):
    X, y = three_classes()
    y = y if classes == 3 else y == "elm"
    ours = rcx.RobustClassifier(0, ridge=2).fit(sparse.csr_array(X), y)
    theirs = OneVsRestClassifier(LogisticRegression(C=0.5, tol=1e-9)).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-3)


def test_a_parameter_that_the_loss_would_ignore_is_refused():
    with pytest.raises(rcx.InputError, match="takes no ridge"):
        rcx.RobustClassifier(loss="halfspace", ridge=1).fit(*three_classes())
    with pytest.raises(rcx.InputError, match="takes no sigma"):
        rcx.RobustClassifier(sigma=1).fit(*three_classes())
    with pytest.raises(rcx.InputError, match="Did you mean 'halfspace'"):
        rcx.RobustClassifier(loss="half_space").fit(*three_classes())


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: rcx.robust_regression(X, y, 0.05).value,
        lambda X, y: rcx.robust_halfspace(X, y, 0.05).value,
        lambda X, y: rcx.robust_classification(X, y, 0.05).value,
        lambda X, y: rcx.RobustRegressor().fit(X, y).coef_,
        lambda X, y: rcx.RobustClassifier().fit(X, y).coef_,
    ],
)
def test_a_y_in_another_order_than_the_rows_is_refused(fit):
    X = pd.DataFrame(three_classes(90)[0]).sample(frac=1, random_state=0)
    y = (X[0] > 2).astype(int)
    with pytest.raises(rcx.InputError, match="another order"):
        fit(X, y.sort_index())
    assert fit(X, y.set_axis(y.index + 1000)) == pytest.approx(fit(X, y))


@pytest.mark.parametrize("options", [{"ridge": 1}, {"rng": 1}, "rounds"])
def test_method_options_hold_only_the_methods_own(options):
    X = three_classes(90)[0]
    with pytest.raises(rcx.InputError, match="method_options"):
        rcx.RobustRegressor(method_options=options).fit(X, X[:, 0])
