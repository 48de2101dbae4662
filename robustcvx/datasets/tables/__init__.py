"""A file's table, whatever its format, and the choice of the rows and columns that are data."""
