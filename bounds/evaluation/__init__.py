"""Section 6.2: the asymptotic and minimax risks of policy evaluation."""
