"""Predictors of known design to hold a language model against."""
