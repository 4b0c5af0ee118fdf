"""The tables behind the first paper's figures."""
