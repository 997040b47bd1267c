"""Routes on real maps, judged by the maps' raw tags."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from itertools import islice, pairwise

import numpy as np
import pytest

from planner import Router
from planner.arrays import Ragged
from planner.errors import NoRouteError, OffNetworkError
from planner.network.roads import PLAIN_ROAD
from tests.support.highway_code import HighwayCode

highway_code = cache(HighwayCode)


def offences_by_route(router, code, kind):
    """Between random junctions, at random times of one week."""
    edges, nodes, rng = router.network.edges, router.network.nodes.ids, np.random.default_rng(0)
    while True:
        origin, destination = (nodes[node] for node in rng.integers(len(nodes), size=2))
        start = datetime.fromisoformat("2027-03-01") + timedelta(minutes=int(rng.integers(7 * 24 * 60)))
        query = {"origin": origin, "destination": destination, "depart_at": start.isoformat()}
        with suppress(NoRouteError, OffNetworkError):
            route = router.route(query | {"vehicle": {"kind": kind}, "tolerance": 0.05}).routes[0]
            links = [
                (int(edges.osm_way[edge]), *pair)
                for edge in map(edges.numbers.get, route.edges)
                for pair in pairwise(edges.osm_nodes[edge].tolist())
            ]
            yield list(code.offences(links, kind, [start, start + timedelta(seconds=route.mean_s)]))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["car", "truck"])
@pytest.mark.parametrize(
    ("name", "count"),
    [("heidelberg", 600), ("liechtenstein", 200), ("columbus", 200)],
)
def test_no_route_breaks_a_rule(city, shared, name, count, kind):
    code = highway_code(shared(f"data/osm/{name}.osm.pbf"))
    found = islice(offences_by_route(city(f"{name}.osm.pbf"), code, kind), count)
    assert [offences for offences in found if offences] == []


def test_the_judge_catches_routes_that_ignore_the_rules(city, shared):
    network = city("heidelberg.osm.pbf").network
    lawless = replace(
        network,
        roads=[PLAIN_ROAD] * len(network.roads),
        turn_restrictions=Ragged.of([], np.int32),
        turn_conditions={},
    )
    found = offences_by_route(Router(lawless), highway_code(shared("data/osm/heidelberg.osm.pbf")), "truck")
    kinds = {kind for offences in islice(found, 100) for kind, _ in offences}
    assert kinds == {"closed", "cut through", "barrier", "banned turn"}
