"""Inference engines behind one protocol, loaded by name."""
