"""Why no solution was found, what would help, and experiments."""
