"""Fit the probe behind `result.view`."""
