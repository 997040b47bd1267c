"""Read users' tables, whatever they hold."""
