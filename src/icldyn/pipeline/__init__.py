"""The first study from Python, with no results folder: simulate, predict, score, fit and plot.

Each checks its arguments, and then calls the function that the workflow's script for the same work calls.
"""
