"""Section 5.1: certainty equivalent control."""
