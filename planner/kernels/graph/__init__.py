"""Shortest paths on fixed costs, and the geometry of edges."""
