"""Travel times on a graph: the metric, its lower bounds and potentials, and exact evaluation."""
