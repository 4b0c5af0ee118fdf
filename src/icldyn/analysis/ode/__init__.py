"""The figures, tables and verdicts of the second study, in which a GPT-2 solves ODEs. docs/ode.md has the methods.

In this package's code, ``steps`` is the number of points in a solution's grid, as in the paper. Whatever a reader of
the results sees calls those "grid points", and calls the optimiser's updates "training steps".

These terms recur, and docs/glossary.md has the others:

- ``linear`` and ``simple`` are the paper's two equations. ``labels.FORMULAS`` writes them out.
- A suite is a named set of test equations. ``icldyn.study.suites`` defines the suites of those two equations.
- A map is a suite whose equations form a grid over two parameters. Each equation is one cell of the map.
- The sliced MSE is the paper's name for the mean squared error (MSE) over the points of one solution's grid.
- "Control" has three uses. A control recipe trains further models, to be compared with those of the main recipe. The
  suite ``controls`` removes or replaces a prompt's examples. ``control_claims.CONTROLS`` holds claims 11 to 17.

A module's ``PRODUCTS`` declare its figures and tables. Each number in those has a ``Trace``, which says how the number
was computed, and from which stored entries.
"""
