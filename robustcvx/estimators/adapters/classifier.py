"""The robust linear classifiers in the place of `LogisticRegression` and `LinearSVC`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from robustcvx.core.arrays import Array, Mask
from robustcvx.core.checks import require_known
from robustcvx.core.errors import InputError
from robustcvx.core.linear import LinearEstimate, in_step
from robustcvx.estimators.adapters.base import Adapter
from robustcvx.estimators.halfspace import robust_halfspace
from robustcvx.estimators.minimize import robust_classification


def _is_logistic(classifier: "RobustClassifier") -> bool:
    return classifier.loss == "logistic"


@dataclass(eq=False, repr=False)
class RobustClassifier(ClassifierMixin, Adapter):
    """A linear classifier. With more than two classes, each is fitted against the rest.

    Args:
        loss: "logistic" or "hinge" for `robust_classification`, which takes `ridge` and sparse
            rows, or "halfspace" for `robust_halfspace`, which takes `sigma`. Those functions
            describe the other parameters.

    Attributes:
        classes_: The labels, sorted.
        coef_: Shape (1, d) for two classes, and otherwise one row a class.
        intercept_: One a row of `coef_`.
        weights_: One a training row, summing to 1. With more than two classes, they follow the
            least that any of the fits gave it. None if the method has none.
        result_: The whole `LinearEstimate`. With more than two classes, a tuple of them.
    """

    eps: float = 0.05
    _: KW_ONLY
    loss: str = "logistic"
    ridge: float | None = None
    sigma: float | None = None
    fit_intercept: bool = True

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the model to one label a row."""
        require_known("loss", [self.loss], ["logistic", "hinge", "halfspace"])
        unused = "ridge" if self.loss == "halfspace" else "sigma"
        if getattr(self, unused) is not None:
            raise InputError(f"loss={self.loss!r} takes no {unused}. Leave it as None.")
        rows, labels = self._validated(X, in_step(y, X), accept_sparse=self._sparse())
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise InputError("y must hold at least two classes; it has only one class.")
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        results = tuple(self._against_the_rest(rows, labels == label) for label in positives)
        self.coef_ = np.array([result.value for result in results])
        self.intercept_ = np.array([result.intercept for result in results])
        self.weights_ = _least_weights(results)
        self.result_ = results if len(results) > 1 else results[0]
        return self

    def decision_function(self, X: Any) -> Array:
        """One column a class. For two classes, a vector that is positive for the second."""
        rows = self._new_rows(X, accept_sparse="csr")
        scores = np.asarray(rows @ self.coef_.T + self.intercept_)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        best = self._class_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @available_if(_is_logistic)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.asarray(log_softmax(log_expit(self._class_scores(X)), axis=1))

    @available_if(_is_logistic)
    def predict_proba(self, X: Any) -> Array:
        """One column a class. The fits' probabilities are scaled to sum to 1."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self._sparse())
        return tags

    def _sparse(self) -> str | bool:
        return False if self.loss == "halfspace" else "csr"

    def _class_scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    def _against_the_rest(self, rows: Any, is_positive: Mask) -> LinearEstimate:
        if self.loss == "halfspace":
            return robust_halfspace(rows, is_positive, **self._keywords("sigma", "fit_intercept"))
        keywords = self._keywords("loss", "ridge", "fit_intercept")
        return robust_classification(rows, is_positive, **keywords)


def _least_weights(results: tuple[LinearEstimate, ...]) -> Array | None:
    each = [result.weights for result in results if result.weights is not None]
    if not each:
        return None
    least = np.min([weights / weights.max() for weights in each], axis=0)
    return np.asarray(least / (least.sum() or 1))
