"""Factorial hierarchical hidden Markov models."""
