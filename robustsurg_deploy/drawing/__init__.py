"""A result in, a picture out."""
