"""The first paper's 25 figures."""
