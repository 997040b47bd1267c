"""Ask a network what it promises for edges entered at a reading of its local clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property

from planner.network.core import Network
from planner.routing.results import Route
from planner.routing.router import Router


class Forecaster:
    def __init__(self, network: Network) -> None:
        self.network = network

    @cached_property
    def router(self) -> Router:
        return Router(self.network)

    def route(self, edges: Sequence[int], clock_s: int) -> Route:
        depart_at = datetime(1970, 1, 1, tzinfo=self.router.model.zone) + timedelta(seconds=clock_s)
        return self.router.evaluate(
            {"edges": [self.network.edges.ids[e] for e in edges], "depart_at": depart_at}
        )
