"""The estimators as scikit-learn classes. Importing this package loads scikit-learn."""

from robustcvx.estimators.adapters.classifier import RobustClassifier
from robustcvx.estimators.adapters.clustering import RobustClustering
from robustcvx.estimators.adapters.covariance import RobustCovariance
from robustcvx.estimators.adapters.detector import RobustOutlierDetector
from robustcvx.estimators.adapters.location import RobustLocation
from robustcvx.estimators.adapters.pca import RobustPCA
from robustcvx.estimators.adapters.regressor import RobustRegressor

__all__ = [
    "RobustClassifier",
    "RobustClustering",
    "RobustCovariance",
    "RobustLocation",
    "RobustOutlierDetector",
    "RobustPCA",
    "RobustRegressor",
]
