"""Anytime estimates and bounds, from a network whose states are grouped."""
