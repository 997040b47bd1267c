"""Users' tables of queries, places and stops."""
