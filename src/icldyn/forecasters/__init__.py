"""Predictors to hold a language model against: baselines, users' files and time-series models."""
