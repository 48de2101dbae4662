"""The names of what every trial records. A config is checked against them without pandas."""

OUTCOME_METRICS = {
    "seconds": "Time (s)",
    "compile_seconds": "Compile time (s)",
    "solve_seconds": "Solve time (s)",
    "calibration_seconds": "Calibration time (s)",
    "peak_megabytes": "Peak memory (MB)",
    "rounds": "Rounds",
    "error_bound": "Certified bound on the error",
}
OUTCOME_TYPES = {
    "compile_seconds": "float64",
    "solve_seconds": "float64",
    "calibration_seconds": "float64",
    "peak_megabytes": "float64",
    "estimate_status": None,
    "rounds": "Int64",
    "threshold": "float64",
    "told_eps": "float64",
    "error_bound": "float64",
    "reason": None,
    "found_attack": None,
}
FIXED_COLUMNS = (
    *("method", "method_name", "trial", "block", "n", "d", "status", "seconds", "data_seed"),
    *OUTCOME_TYPES,
)
