"""Widgets and session state."""
