"""Proves two pieces of code equal by running both on symbols, and comparing what they do on every path."""
