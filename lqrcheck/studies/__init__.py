"""What can be learned about a claim besides its verdict: eval, sweeps, probes and baselines."""
