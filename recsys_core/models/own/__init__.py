"""The user's own models."""
