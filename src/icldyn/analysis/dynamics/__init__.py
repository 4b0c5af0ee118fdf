"""Figures and tables of the first study, in which a language model reads a series from a dynamical system.

The modules here are shared by the packages ``paper``, ``claims``, ``comparisons`` and ``studies``. "The paper" is the
one that this study reproduces, and "the authors' files" are its published outputs. docs/glossary.md has the other
terms, and ``icldyn.store.runs.Run`` explains a run's fields, such as ``repeat``, ``other_size`` and ``variant``.
"""
