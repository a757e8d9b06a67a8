"""Whom a model serves worse, and whether that is more than noise."""
