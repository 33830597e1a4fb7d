"""Say what a model must not do, and get a model with a high-confidence guarantee."""
