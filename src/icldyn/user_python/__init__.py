"""Run a user's Python file, and record which files it reads, so that an edit to any of them makes its results stale.

Such a file defines a system, a forecaster or a family of ODEs. ``script`` runs it, ``opened`` records the files that it
uses, and ``places`` tells which of those are the user's. ``icldyn.store.user_code`` then hashes them.
"""
