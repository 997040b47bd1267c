"""Requests and replies that the planner does not define itself."""
