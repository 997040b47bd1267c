"""The inner loops of `planner.search`."""
