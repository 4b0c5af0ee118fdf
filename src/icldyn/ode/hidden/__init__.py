"""Hidden equations, which a solver knows only from examples of their solutions. See docs/ode.md#hidden-equations.

A *family* is a vector field with distributions of its parameters and initial values. A prompt holds one equation of a
family, and each of its examples is that equation's solution from another initial value. A *problem* is one equation
with one initial value.

The *rivals* are the baselines that the model is compared with: ``fitted_field``, ``least_squares``, and the line and
the spline of the module ``interpolation``. Each predicts one query for each prompt, in these shapes:

    context    (prompts, examples, variables, points)    the examples' solutions
    initial    (prompts, variables)                      the query's initial value
    result     (prompts, variables, points)              the query's predicted solution
"""
