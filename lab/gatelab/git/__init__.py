"""The repository, its commits and tasks, and the part that each file plays. Nothing here knows a language's syntax."""
