"""The files that pass between stages. Each carries a format version."""
