"""The pieces of a diff, how to undo them, their mutants, and the tests in a file. Nothing here runs the project."""
