"""The second runner: any test command that writes JUnit XML."""
