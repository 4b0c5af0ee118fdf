"""Pictures, each drawn from the text of its table."""
