"""Builds the Python environment that a commit's tests need."""
