"""The rule language: grammar, syntax tree, base variables, propagation, and read-back in English."""
