"""Python, compared statement by statement."""
