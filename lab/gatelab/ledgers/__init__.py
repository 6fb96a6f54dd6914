"""Reads and checks the ledgers that ARC and Loom keep in a project. It runs no test."""
