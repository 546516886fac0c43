"""Choose frames to label, and write them for a labelling tool. Needs no torch."""
