"""Estimate each edge's periods and distributions from its readings."""
