"""The slow imports that every worker needs. The fork server makes them once, for all workers."""

import gc

from robustcvx.harness.garbage import without_collection

with without_collection():
    import cvxpy  # noqa: F401
    import highspy  # noqa: F401
    import scipy.linalg  # noqa: F401

# Workers then neither scan these objects for garbage nor copy the memory that holds them.
gc.freeze()
