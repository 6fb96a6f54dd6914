"""Proposes links between claims and tests."""


def link() -> None:
    """Propose links between claims and tests, for a person to accept."""
