"""A route query as the service takes it."""

from planner.routing.query import RouteQuery


class RouteRequest(RouteQuery):
    """Which way to go, and when."""
