"""The Python API: all that commands, pages and notebooks call."""
