"""A network's roads, for the map page."""
