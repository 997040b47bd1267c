"""Readings and incidents: storing them, following them and fitting to them (docs/live.md)."""
