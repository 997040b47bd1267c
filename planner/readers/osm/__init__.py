"""Read OpenStreetMap files and downloads."""
