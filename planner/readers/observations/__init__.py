"""Read observed travel times and speeds, and match them to a network's edges."""
