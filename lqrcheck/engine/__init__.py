"""How a claim is judged: evaluation, the search, sampling, and a rule for each kind."""
