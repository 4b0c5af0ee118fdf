"""The HTML report, and the LaTeX macros and tables for a manuscript.

Start with ``page``. These terms are used throughout:

    product  a figure or a table that the workflow can make; see ``icldyn.analysis.product``
    copy     one instance of a product, such as the instance for one language model; see ``entries.Entry``
    record   what is stored with a result to say how it was made: its stage, settings and inputs
    study    ``dynamics`` (the first paper), ``ode`` (the second paper) or ``data`` (the user's own series)
    look     a list that starts with a forecaster's label, and then gives its colour
"""
