"""Stored results opened by name, and the tables and claims computed from them."""
