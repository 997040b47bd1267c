"""Queries on a network, and the search that answers them."""
