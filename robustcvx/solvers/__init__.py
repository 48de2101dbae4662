"""The one door to cvxpy's solvers, and the structured solvers."""
