"""Training a head on a frozen backbone's cached features."""
