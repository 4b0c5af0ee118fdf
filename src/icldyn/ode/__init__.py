"""GPT-2 as an in-context solver of ordinary differential equations. docs/ode.md describes the task.

In this package, "the paper" is the project's second: *From Text to Trajectories: GPT-2 as an ODE Solver via
In-Context*. Its prompts state each equation's parameters. In the subpackage ``hidden``, the prompts do not.

The model reads a *prompt*, x₁ y₁ x₂ y₂ …, and predicts each y from its own x and the pairs before it. One pair is an
*example*: x holds an equation's parameters and the size of a grid, and y is the solution on that grid. The example that
is being predicted is the *query*, and the examples before it are its *context*.

As in the paper, a grid's ``steps`` is its number of points, both ends included. The ``steps`` of a training are the
optimiser's updates. Every solution is padded with zeros to one length, ``padded``.

A *solver* is a trained GPT-2 (``model``) or a classical method (``solvers``). Both are measured against the exact
solutions (``solutions``). A *recipe* is a named choice of the models' sizes and training settings, and a *suite* is a
set of test equations. A tuple such as (prompts, examples, padded) names a tensor's axes.
"""
