"""The first study from Python, with no results folder: simulate, predict, score, fit and plot.

Each checks its arguments, and then calls the function that the stage of the same work calls.
"""
