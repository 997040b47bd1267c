"""Proven fastest routes under uncertain, time-dependent travel times."""

from planner.fitting.backtest import backtest
from planner.fitting.fit import fit
from planner.network import Network
from planner.readers.definition import read_definition
from planner.readers.files import read_network
from planner.routing.router import Router

__all__ = ["Network", "Router", "backtest", "fit", "read_definition", "read_network"]
