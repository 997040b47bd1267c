"""Score a network's promises on journeys that it was not fitted to."""
