"""Fit a network to readings of single edges."""
