"""NumPy, pandas and Shapely values in queries, and replies as their tables."""
