"""Propose orders for the stops of a round. `routing/ordering.py` judges them exactly."""
