"""Fit a network to pings, or to trips' ends and durations."""
