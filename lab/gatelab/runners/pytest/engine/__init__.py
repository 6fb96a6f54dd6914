"""Finds out what a set of tests makes of any altered version of the code."""
