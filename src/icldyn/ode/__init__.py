"""GPT-2 as an in-context solver of ordinary differential equations. docs/ode.md describes the task.

The model reads a *prompt*, x₁ y₁ x₂ y₂ …, and predicts each y from its own x and the pairs before it. One pair is an
*example*: x holds an equation's parameters and the size of a grid, and y is the solution on that grid. The example that
is being predicted is the *query*, and the examples before it are its *context*.

As in the paper, a grid's ``steps`` is its number of points, both ends included. The ``steps`` of a training are the
optimiser's updates. Every solution is padded with zeros to one length, ``padded``.
"""
