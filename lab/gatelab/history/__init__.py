"""Git history: tasks, trees, hunks and their classes. Nothing here runs the project's code."""
