"""Flattened networks: pairwise links that may form cycles, and the fit of their potentials."""
