"""Equations that a model can know only from its examples: solutions from other initial values."""
