"""Results, errors, input checks and the numerics that every other layer shares."""
