"""Reads declared claims and their links to tests, and works out which of them a task answers for."""
