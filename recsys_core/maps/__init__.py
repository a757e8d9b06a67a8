"""Embeddings and their projections."""
