"""Turn documents and files into readings of today's traffic (docs/live.md)."""
