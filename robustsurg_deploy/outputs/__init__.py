"""Where results go, and the writers that put them there."""
