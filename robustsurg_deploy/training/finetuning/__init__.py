"""From corrected labels to a verified model file, with no recipe to write."""
