"""Models that are worked out directly from the weighted session-by-item matrix."""
