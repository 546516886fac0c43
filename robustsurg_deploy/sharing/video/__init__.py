"""Decide what of a recording may be passed on, and clean its frames."""
