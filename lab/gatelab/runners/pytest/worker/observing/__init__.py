"""Watches what the project's functions do while tests run, and calls them on other inputs."""
