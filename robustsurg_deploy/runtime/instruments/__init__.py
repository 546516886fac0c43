"""Instruments as objects: instances, tips and tracks."""
