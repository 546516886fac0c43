"""Datasets on disk, metrics and statistics. Does not need torch."""
