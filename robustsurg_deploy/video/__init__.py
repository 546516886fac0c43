"""Sources, decoding and encoding. Knows no model."""
