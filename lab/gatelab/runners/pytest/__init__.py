"""Runs tests under pytest, and sees what each one reaches."""
