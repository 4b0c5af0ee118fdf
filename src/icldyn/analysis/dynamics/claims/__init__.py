"""Verdicts on the first paper's claims, and on our harder versions of them.

Each claim has a function that yields its parts. A part is a ``Test`` of ``icldyn.analysis.verdicts``: a measured
quantity, and the range in which its confidence interval must lie.

These terms recur, and docs/glossary.md has the others:

- A system's law is its true distribution of the next state.
- The oracle knows the law, but sees the states only as digits. Its loss is the quantisation error.
- The late loss is the mean over the second half of a series. The late slope is fitted from a context of 100 states on.
- A temperature has two forms. The form "digits" applies it to the softmax of each digit, as in sampling. The form
  "density" applies it to the whole predicted density, as in the paper's code.
"""
