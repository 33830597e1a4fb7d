"""Reading tables, column roles, encoding, and the split."""
