"""The segment list that comes with NPMRDS readings."""
