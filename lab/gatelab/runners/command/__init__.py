"""Runs any test command that writes JUnit XML."""
