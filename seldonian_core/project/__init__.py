"""Saved projects, the record of spent rows, and exports."""
