"""The papers' analyses, on one mechanism."""
