"""The rule for each claim of the two papers, and the verdict that it gives."""
