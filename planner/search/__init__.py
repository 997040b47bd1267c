"""Find the best route for an objective, and prove it. `branch_and_bound` shows a whole search."""
