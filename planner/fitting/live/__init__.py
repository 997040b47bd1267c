"""Learn how today's readings foretell the next minutes and hours."""
