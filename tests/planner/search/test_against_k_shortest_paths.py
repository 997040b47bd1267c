"""On towns too large to enumerate, none of many good routes may beat a certificate's bound."""

import random
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice, pairwise

import networkx
import pytest

from planner import Router, read_definition
from planner.search.options import SearchOptions
from tests.support import oracle
from tests.support.town_oracle import TownOracle
from tests.support.towns import random_town

DEPART_AT = datetime(2027, 3, 2, 7, 10, tzinfo=UTC)  # while the peak builds
PATHS_PER_WEIGHT = 15
AS_ON_A_LARGE_MAP = SearchOptions(
    tightened_vertices=0, retightened_vertices=0, timed_slots=0, small_graph_vertices=0
)
# The product interpolates the copula, so it differs a little from the oracle.
CHANCE_ERROR, SECONDS_ERROR = 1e-4, 0.05


def good_paths(document, reference, origin, destination):
    """The shortest few on each edge's mean, on its median and on its time on a bad day."""
    graph = networkx.DiGraph()
    for edge in document["edges"]:
        time = reference.travel_time([edge["id"]])
        weights = {
            "mean": oracle.mean(time),
            "median": oracle.quantile(time, 0.5),
            "bad": oracle.tail_mean(time, 0.8),
        }
        graph.add_edge(edge["from"], edge["to"], **weights)
    for weight in weights:
        for nodes in islice(
            networkx.shortest_simple_paths(graph, origin, destination, weight), PATHS_PER_WEIGHT
        ):
            yield tuple(f"{tail}>{head}" for tail, head in pairwise(nodes))


@pytest.mark.parametrize(("seed", "side"), list(enumerate([6, 6, 6, 8, 8, 10, 12, 14, 18])))
def test_no_good_route_beats_the_bound(seed, side):
    document, rng = random_town(seed, side), random.Random(seed)
    network = read_definition(document)
    router = Router(network, AS_ON_A_LARGE_MAP if seed % 2 else SearchOptions())
    reference = TownOracle(document, asdict(network.assumed), list(router.regimes.values()), 7 * 3600 + 600)
    origin, destination = (
        rng.choice(nodes)["id"] for nodes in (document["nodes"][:6], document["nodes"][-side:])
    )
    times = [
        reference.travel_time(path) for path in set(good_paths(document, reference, origin, destination))
    ]

    trip = {"origin": origin, "destination": destination, "depart_at": DEPART_AT}
    cases = [(trip, oracle.mean), (trip | {"objective": "cvar"}, partial(oracle.tail_mean, confidence=0.95))]
    for level in (0.2, 0.5, 0.9, 0.98):
        limit_s = min(oracle.quantile(time, level) for time in times)
        on_time = trip | {"arrive_by": DEPART_AT + timedelta(seconds=limit_s)}
        cases.append((on_time, lambda time, limit_s=limit_s: -oracle.chance(time, limit_s)))
        cases.append((trip | {"confidence": level}, partial(oracle.quantile, confidence=level)))

    improved = 0
    for query, score in cases:
        reply = router.route(query | {"time_limit_s": 600})
        sign, error = (-1, CHANCE_ERROR) if reply.objective == "on_time" else (1, SECONDS_ERROR)
        assert reply.certificate.status == "proven"
        assert sign * reply.certificate.bound <= min(map(score, times)) + error
        own = score(reference.travel_time(reply.routes[0].edges))
        assert sign * reply.certificate.value == pytest.approx(own, abs=error)
        improved += reply.routes[0].edges != router.route(query | {"time_limit_s": 0}).routes[0].edges
    assert improved, "the initial solutions were all best, so the search was not put to the test"
