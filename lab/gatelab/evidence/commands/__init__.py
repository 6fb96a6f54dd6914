"""Evidence from a test command: results, and hunks undone one by one. It has no coverage to go on."""
