"""Finding the scope's picture, and following it through a video."""
