"""The quasi-Seldonian algorithm: candidate search, safety test, results."""
