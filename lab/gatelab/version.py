"""Version numbers."""

__version__ = "0.4.0"

# Part of every evidence key. Raise it when the same trees would now give other evidence.
ENGINE_VERSION = 4
