"""A frame in, a result out. Needs no torch."""
