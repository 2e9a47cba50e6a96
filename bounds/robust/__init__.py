"""Section 5.2: robust control by system level synthesis."""
