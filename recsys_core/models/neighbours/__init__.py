"""Models that recommend what similar items or sessions led to."""
