"""The model interface, the registry, and a folder per family of models."""
