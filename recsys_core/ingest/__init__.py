"""Files and export formats, read into the canonical tables."""
