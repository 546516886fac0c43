"""Encoding video, to a file or to a receiver."""
