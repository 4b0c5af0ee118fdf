"""The study of language models that read time series, from Python and with no results folder.

Its steps are ``simulate``, ``predict``, ``score``, ``fit`` and ``plot``. Each of these functions checks its arguments,
and then calls the same library code as the workflow's script for that stage. ``docs/python.md`` shows them at work
together.

A state's value is scaled onto an axis from 0 to 10, and cut to a few digits, its *code*: 8.47 has the two-digit code
84. The *finest bins* are one interval for each code. A language model's prediction may also have *coarse* bins, such as
[7, 8), where its further digits were not read. Usually a series has one scale. If it is *scaled by its past*, the scale
changes along it, and each change starts a new prompt, or *stretch*.
"""
