"""Reliability reports, from the observations themselves and not from a fitted model (docs/analysis.md)."""
