"""Estimators for a mean or a leading component with few non-zeros."""

from robustcvx.estimators.sparse.certificate import SparseCertificate
from robustcvx.estimators.sparse.mean import SPARSE_MEAN_METHODS, sparse_mean
from robustcvx.estimators.sparse.pca import SPARSE_PCA_METHODS, sparse_pca

__all__ = [
    "SPARSE_MEAN_METHODS",
    "SPARSE_PCA_METHODS",
    "SparseCertificate",
    "sparse_mean",
    "sparse_pca",
]
