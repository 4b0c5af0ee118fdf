"""Stored results opened by name, and the tables and claims computed from them.

A *run* is one language model on one series. A *setup* is a model with its prompt format, digits, view and scaling.
Each study has a subpackage: ``dynamics`` is the first study, on language models; ``ode`` is the second, on trained
ODE solvers; and ``user_series`` is the study ``data``, on the user's own series. docs/glossary.md has the other terms.
"""
