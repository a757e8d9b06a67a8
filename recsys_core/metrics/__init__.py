"""Ranking, ties and per-case metrics."""
