"""Datasets on disk: layouts, class files and checks. Needs no torch."""
