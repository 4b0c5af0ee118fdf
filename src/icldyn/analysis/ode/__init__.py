"""The tables behind the second paper's figures."""
