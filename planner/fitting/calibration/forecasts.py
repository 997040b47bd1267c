"""Ask a network what it promises for edges entered at a reading of its local clock."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from planner.network.core import Network
from planner.routing.results import Route
from planner.routing.router import Router

RECOMMENDED_AT = 0.9
_TIME_LIMIT_S = 1


def under_way(network: Network, rests: float = 0.0) -> Network:
    """For stretches that are driven without starting or stopping, or with this share of both."""
    leg_delay_s = rests * network.settings.leg_delay_s
    return network.with_settings(leg_delay_s=leg_delay_s)


class Forecaster:
    def __init__(self, network: Network, **fields: Any) -> None:
        """`fields` go into every query."""
        self.network, self._fields = network, fields

    @cached_property
    def router(self) -> Router:
        return Router(self.network)

    def route(self, edges: Sequence[int], clock_s: int) -> Route:
        ids = [self.network.edges.ids[edge] for edge in edges]
        return self.router.evaluate({"edges": ids, "depart_at": self.instant(clock_s)} | self._fields)

    def recommended(self, ends: Mapping[str, Any], clock_s: int) -> Route:
        """Between the `origin` and `destination` of `ends`."""
        query = {
            "depart_at": self.instant(clock_s),
            "confidence": RECOMMENDED_AT,
            "time_limit_s": _TIME_LIMIT_S,
        }
        return self.router.route({**ends, **query, **self._fields}).routes[0]

    def instant(self, clock_s: int) -> datetime:
        return datetime(1970, 1, 1, tzinfo=self.router.model.zone) + timedelta(seconds=clock_s)
