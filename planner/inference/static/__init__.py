"""Questions to a Bayesian or flattened network."""
