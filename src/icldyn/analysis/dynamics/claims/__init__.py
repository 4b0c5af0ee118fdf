"""Verdicts on the first paper's claims, and on our harder versions of them."""
