"""Learn every road's mean time through the week from those of similar and nearby roads."""
