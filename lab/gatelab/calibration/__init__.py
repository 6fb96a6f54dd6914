"""Labels, rates, readiness and policy comparison. Nothing here runs a test."""
