"""From a table of readings to the numbered states that models learn from."""
