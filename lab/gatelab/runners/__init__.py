"""Runs a project's tests in a scratch tree."""
