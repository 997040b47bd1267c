"""Proven fastest routes under uncertain, time-dependent travel times.

Read a network with `read_network`, learn its travel times with `fit`, check them with `backtest`, and ask
it questions through a `Router`. `match` finds the roads that GPS pings were sent from. `learn_model` finds a
probabilistic model in a table of readings, `reliability` rates observed roads, and `feed` gives a router
today's readings and incidents. Faults in the input raise the errors of `planner.errors`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Network",
    "Router",
    "backtest",
    "carry_fit",
    "feed",
    "fit",
    "learn_model",
    "match",
    "read_definition",
    "read_network",
    "reliability",
]

if TYPE_CHECKING:
    from planner.analysis.reliability import reliability
    from planner.backtesting.backtest import backtest
    from planner.feeding.feed import feed
    from planner.fitting.carrying.carry import carry_fit
    from planner.fitting.fit import fit
    from planner.inference.from_table import learn_model
    from planner.network.core import Network
    from planner.readers.definition import read_definition
    from planner.readers.files import read_network
    from planner.routing.match import match
    from planner.routing.router import Router
else:
    # Together these take a second to import, which a program that needs one module should not pay.
    _HOMES = {
        "Network": "network.core",
        "Router": "routing.router",
        "backtest": "backtesting.backtest",
        "carry_fit": "fitting.carrying.carry",
        "feed": "feeding.feed",
        "fit": "fitting.fit",
        "learn_model": "inference.from_table",
        "match": "routing.match",
        "read_definition": "readers.definition",
        "read_network": "readers.files",
        "reliability": "analysis.reliability",
    }

    def __dir__() -> list[str]:
        return [*globals(), *__all__]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'planner' has no attribute {name!r}")
        return getattr(import_module(f"planner.{_HOMES[name]}"), name)
