"""Models that ignore the history: the floor for all others."""
