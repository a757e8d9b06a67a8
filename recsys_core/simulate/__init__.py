"""The demo insurer: a seeded simulator that only writes files."""
