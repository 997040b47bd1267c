"""Trips of which only the ends and the duration count, and the routes that a network recommends for them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from planner.arrays import Longs, Records, offsets
from planner.cancel import start_timer, stop_if_cancelled
from planner.errors import NoRouteError, OffNetworkError
from planner.fitting.learning.means import slot_of
from planner.fitting.learning.stretches import Paths, Stretches, precision
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.network.core import Network
from planner.network.learned import SLOT_S
from planner.routing.context import QueryContext
from planner.routing.query import RouteQuery
from planner.search.objectives.mean import Mean
from planner.search.options import SearchOptions
from planner.traffic.metric import Metrics
from planner.traffic.model import build_model
from planner.traffic.workspace import Workspace

_A_MONDAY = datetime(2001, 1, 8)  # noqa: DTZ001


def ends_of(trips: Records) -> Iterator[dict[str, dict[str, float]]]:
    """As the fields of queries."""
    for ends in zip(trips["origin"].tolist(), trips["destination"].tolist(), strict=True):
        origin, destination = ({"lon": lon, "lat": lat} for lon, lat in ends)
        yield {"origin": origin, "destination": destination}


def on_fastest_routes(network: Network, trips: Records) -> tuple[Stretches, Longs]:
    """The trips as if they had taken the routes of least mean, and which of them have a route.

    These are the routes that a search starts from. To prove them best would take several times as long.
    """
    # The trips are moved to one ordinary week, and a holiday after it.
    model = replace(build_model(network), holidays=(_A_MONDAY.date() + timedelta(weeks=1),))
    metric = Metrics(Topology(network), model).for_vehicle(CAR)
    context = QueryContext(metric, Workspace(metric.model, metric.graph), SearchOptions())
    middle_s = trips["clock_s"] + trips["seconds"].astype(np.int64) // 2
    slot = slot_of(middle_s, network.settings.holidays)
    rows, edges, shares = [], [np.empty(0, np.int32)], [np.empty(0)]
    order = np.argsort(slot, kind="stable")  # so that each half-hour's costs are found once
    for row, ends in zip(order.tolist(), ends_of(trips[order]), strict=True):
        stop_if_cancelled()
        query, start = RouteQuery.model_validate(ends), _A_MONDAY + timedelta(seconds=SLOT_S * int(slot[row]))
        with suppress(NoRouteError, OffNetworkError):
            scenario = context.scenario(context.instant(start, "time"), query)
            path = context.start_search(query, scenario, start_timer(query.time_limit_s), Mean())[
                1
            ].initial.path
            if path.shares.any():
                rows.append(row)
                edges.append(metric.graph.edge[path.arcs])
                shares.append(path.shares)
    first = offsets([len(path) for path in edges[1:]])
    driven, turns = Paths(network).matrices(first, np.concatenate(edges), np.concatenate(shares))
    routed = trips[rows]
    weight = precision(np.full(len(rows), trips["seconds"].sum() / max(len(trips), 1)))
    columns = (routed["seconds"], middle_s[rows], weight, routed["rests"], routed["regime"])
    return Stretches(*columns, driven, turns), np.array(rows, np.int64)
