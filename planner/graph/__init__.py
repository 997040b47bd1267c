"""The topology of a network: its search graph, places on it, and paths. It knows no travel times."""
