"""The only part of gatelab that shares a process with the project's code.

It is copied into each scratch environment as `_gatelab_worker`, runs on Python 3.9 and up, and imports
only the standard library and pytest. It holds no strategy: the controller sends it commands.
"""
