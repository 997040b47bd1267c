"""Each objective as a series of searches, one goal at a time. Times are in steps."""
