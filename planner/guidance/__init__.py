"""Turn-by-turn instructions, from a route's edges and what the map says of them (docs/instructions.md)."""
