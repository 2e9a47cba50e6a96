"""What a user writes: claims, relations, hypotheses, formulas and experiments."""
