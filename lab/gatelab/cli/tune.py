"""Searches for a better policy."""


def tune() -> None:
    """Find the policy that would have been wrong least often on your labelled tasks."""
