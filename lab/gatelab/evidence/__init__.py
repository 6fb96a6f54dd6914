"""Gathers what can be observed about a task: runs, reverted hunks and mutants. It applies no policy."""
