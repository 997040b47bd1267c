"""Probabilistic models that say which regime a trip will meet."""
