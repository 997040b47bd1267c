"""From what people call a place to where it is, by the names in the network alone."""
