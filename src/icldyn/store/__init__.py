"""The results folder: formats, atomic writes, hashes, records and the cache."""
