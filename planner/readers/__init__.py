"""Build networks from files, graphs and downloads."""
