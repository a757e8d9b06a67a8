"""The process that holds fitted models for live scoring."""
