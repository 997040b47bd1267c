"""GPS pings from tables and GPX files."""
