"""Travel-time distributions on the grid, and how they add up along a path."""
