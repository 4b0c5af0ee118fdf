"""Running a user's Python file, and seeing what it reads."""
