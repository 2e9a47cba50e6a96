"""Section 6.1.2: estimating a Q-function by LSTD-Q."""
