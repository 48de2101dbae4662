"""Estimators: a relaxation, a driver and a little glue for each task."""
