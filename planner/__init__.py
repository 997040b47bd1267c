"""Proven fastest routes under uncertain, time-dependent travel times."""

from planner.network import Network
from planner.readers.definition import read_definition
from planner.readers.files import read_network
from planner.routing.router import Router

__all__ = ["Network", "Router", "read_definition", "read_network"]
