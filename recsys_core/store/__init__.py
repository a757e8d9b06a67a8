"""A workspace on disk: immutable DuckDB parts and the manifest that names them."""
