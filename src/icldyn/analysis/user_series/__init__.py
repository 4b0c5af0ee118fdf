"""Figures and tables of a user's own series. A *predictor* here is the language model or any forecaster."""
