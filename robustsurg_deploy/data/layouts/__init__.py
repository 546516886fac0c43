"""One file for each way of laying a dataset out. Its `find` gives None for any other."""
