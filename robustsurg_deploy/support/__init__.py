"""Errors, the console, safe files, stopping and cores. Knows nothing of surgery."""
