"""A trial and its parts: the data, the method and the metrics that a config names."""
