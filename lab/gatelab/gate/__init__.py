"""Evidence and a policy in, a verdict out. Nothing here reads a file, a clock or a process."""
