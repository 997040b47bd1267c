"""Carry a fit from one map to another."""
