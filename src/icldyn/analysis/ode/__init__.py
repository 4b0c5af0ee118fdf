"""The figures, tables and verdicts of the second study, in which a GPT-2 solves ODEs. docs/ode.md has the methods.

In this package's code, ``steps`` is the number of points in a solution's grid, as in the paper. Whatever a reader of
the results sees calls those "grid points", and calls the optimiser's updates "training steps".
"""
