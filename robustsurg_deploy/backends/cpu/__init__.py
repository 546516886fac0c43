"""Engines that run on the processor."""
