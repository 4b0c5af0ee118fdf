"""Figures and tables of users' series."""
