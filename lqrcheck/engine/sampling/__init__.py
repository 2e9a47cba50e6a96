"""Running the trials of a random claim, and the statistics of their results."""
