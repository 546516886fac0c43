"""A recording in, files out."""
