"""Reads the files that people type, and says where they are wrong."""
