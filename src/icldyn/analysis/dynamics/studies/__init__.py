"""Figures and tables of our own questions: why, and how well, a language model learns a system.

docs/questions.md describes the main experiments and their results. docs/glossary.md defines the shared terms, such as
the ideal learner, the oracle and the late loss.
"""
