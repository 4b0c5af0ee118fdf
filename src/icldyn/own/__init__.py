"""Systems that users define in a Python file of their own."""
