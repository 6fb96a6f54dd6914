"""Environments, scratch checkouts and the worker processes that run a project's tests."""
