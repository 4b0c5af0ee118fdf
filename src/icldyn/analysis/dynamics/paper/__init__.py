"""The first paper's 25 figures.

These terms recur, and docs/glossary.md has the others:

- A system's law is its true distribution of the next state.
- A value is scaled onto an axis from 0 to 10 and cut to a few digits, which are its code: 8.47 has the code 84.
- A bin holds the values that share their first digits. To refine a bin is to divide it into ten, by reading the model's
  next digit.
- The oracle knows the law, but sees the states only as digits. Its loss is the quantisation error.

A number as the colour of a ``Style`` is a place on an ordered scale from 0 to 1.
"""
