"""Our own studies of why, and how well, a language model learns a system."""
