"""Readers for the spec formats that teams already have. `format.py` says what a reader is."""
