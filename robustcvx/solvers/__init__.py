"""The one door to SCS and Clarabel, and the structured solvers."""
