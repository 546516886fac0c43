"""Comparisons with peers and measured figures; run with `python -m benchmarks`."""
