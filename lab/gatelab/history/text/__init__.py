"""Diffs and tests in languages other than Python, for projects that a command tests."""
