"""Run a user's Python file, and record which files it reads, so that an edit to any of them makes its results stale."""
