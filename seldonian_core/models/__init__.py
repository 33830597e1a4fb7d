"""Predictors and policies. A model knows nothing of rules."""
