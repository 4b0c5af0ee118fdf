"""The workflow's settings: their schema, and loading them."""
