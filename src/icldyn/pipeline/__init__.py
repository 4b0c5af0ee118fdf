"""The first study from Python, with no results folder: ``simulate``, ``predict``, ``score``, ``fit`` and ``plot``.

Each of these functions checks its arguments, and then calls the same library code as the workflow's script for that
stage. ``docs/python.md`` shows them at work together.
"""
