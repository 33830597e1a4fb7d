"""Intervals, the operators that carry them, and confidence bounds."""
