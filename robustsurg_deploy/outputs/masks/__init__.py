"""Masks on disk, as a folder of PNG files or as one lossless video."""
