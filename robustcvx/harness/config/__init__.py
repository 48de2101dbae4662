"""Reading a config: its TOML, changes to it, its grids and its formulas."""
