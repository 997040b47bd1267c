"""Estimates that guide the ordering of stops."""
