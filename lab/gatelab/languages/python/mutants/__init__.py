"""Makes mutants of Python statements."""
