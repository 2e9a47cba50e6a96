"""Claims, one decision rule for each kind, the search, the recheck and the runner."""
