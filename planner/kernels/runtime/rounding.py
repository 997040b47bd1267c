"""Factors that keep sums in single precision on the safe side of the truth."""

ROUND_DOWN = 1 - 2e-5  # for lower bounds
ROUND_UP = 1 + 2e-5  # for upper bounds
