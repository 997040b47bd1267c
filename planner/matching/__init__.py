"""Map matching: from GPS pings to trips on the network (docs/matching.md)."""
