"""Finding a cut-off on a score that exists."""
