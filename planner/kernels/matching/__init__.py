"""The inner loops of map matching."""
