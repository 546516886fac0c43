"""Engines that run on NVIDIA GPUs."""
