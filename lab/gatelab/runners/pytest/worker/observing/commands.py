"""What the controller can ask for. Each takes the pytest session first, and returns plain data."""
