"""Metrics, statistics, comparisons and plots. Needs no torch."""
