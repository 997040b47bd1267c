"""Each objective as a series of searches, with one utility function each. Times are in steps."""
