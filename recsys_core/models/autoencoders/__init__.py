"""Variational autoencoders: of a session's items, and of an item's attributes."""
