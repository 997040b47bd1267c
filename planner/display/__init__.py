"""What pictures and printed text share."""
