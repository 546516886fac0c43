"""From frames to masks, overlays and reports. Never imports torch."""
