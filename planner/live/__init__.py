"""Today's traffic: readings and incidents, and what follows from them."""
