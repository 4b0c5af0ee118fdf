"""Series that users measured: reading them from a file, and predicting and scoring them without a known law."""
