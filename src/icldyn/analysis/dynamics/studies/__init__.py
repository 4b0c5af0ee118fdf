"""Figures and tables of our own questions: why, and how well, a language model learns a system.

docs/questions.md describes the main experiments and their results.
"""
