"""One module for each job that a user can ask for. The command line and the Python API both call these."""
