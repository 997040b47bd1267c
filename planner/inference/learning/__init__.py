"""Learn a Bayesian or flattened network from examples. FHHMMs share `iteration` and `held_out`."""
