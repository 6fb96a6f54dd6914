"""Loom's ledgers: its own rules, and those that gatelab adds."""
