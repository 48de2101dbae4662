"""The density filter, which is behind `auto`."""
