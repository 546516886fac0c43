"""Latency measurement and its report."""
