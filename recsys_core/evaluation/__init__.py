"""The leaderboard and comparisons between models."""
