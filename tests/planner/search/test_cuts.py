"""Every route that leaves a corridor must be under its bound, however the corridor was cut."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from math import inf

import networkx
import numpy as np
import pytest

from planner import Router, read_definition
from planner.cancel import start_timer
from planner.graph.paths import Leg, Path
from planner.graph.places import Place
from planner.graph.topology import Topology
from planner.graph.vehicles import CAR
from planner.kernels.graph.dijkstra import NO_SURCHARGES
from planner.kernels.search.blending import blend_weights
from planner.kernels.search.utility import linear_utility, on_time_utility
from planner.search import corridor
from planner.search.branch_and_bound import Search
from planner.search.certain_regimes import open_regimes
from planner.search.options import SearchOptions
from planner.search.trip import LegEnds, Trip
from planner.traffic.clock import TimeGrid
from planner.traffic.closures import NO_CLOSED_EDGES, ClosurePlan
from planner.traffic.metric import Metrics
from planner.traffic.model import build_model
from planner.traffic.scenario import Scenario
from planner.traffic.workspace import Workspace

SEEDS = range(12)
START = datetime(2027, 3, 2, 7, 4, tzinfo=UTC)


def country(seed):
    """Roads of minutes on a one-way grid, each of which slows down or speeds up in its own way."""
    rng, side, edges = random.Random(seed), 5, []
    for (x, y), (east, north) in product(product(range(side), repeat=2), [(1, 0), (0, 1)]):
        if max(x + east, y + north) < side:
            mean_s, trend = rng.uniform(400, 800), rng.uniform(0.85, 1.15)
            periods = [
                {
                    "start": f"{7 + quarter // 4:02}:{quarter % 4 * 15:02}",
                    "distribution": {"kind": "gamma", "mean_s": mean_s * trend**quarter, "sd_s": 30},
                }
                for quarter in range(8)
            ]
            edges.append({"from": f"{x},{y}", "to": f"{x + east},{y + north}", "periods": periods})
    return read_definition({"step_s": 10, "correlation": 0.25, "edges": edges})


def every_route(network):
    metric = Metrics(Topology(network), build_model(network)).for_vehicle(CAR)
    graph, model, nodes = metric.graph, metric.model, network.nodes.numbers
    grid, closures = TimeGrid(START, model.step_s, model.zone), ClosurePlan(metric, NO_CLOSED_EDGES)
    scenario = Scenario(metric, grid, model.regime_probabilities, closures)
    ends = LegEnds(scenario, Place(nodes["0,0"]), Place(nodes["4,4"]))
    trip = Trip(scenario, [ends], NO_SURCHARGES, Workspace(model, graph), start_timer(inf), SearchOptions())
    arc_of = {pair: arc for arc, pair in enumerate(zip(graph.tail, graph.head, strict=True))}
    paths = networkx.all_simple_paths(
        networkx.DiGraph(list(arc_of)), *graph.node_vertex[[nodes["0,0"], nodes["4,4"]]]
    )
    legs = [Leg(np.int32([arc_of[pair] for pair in pairwise(path)]), np.ones(8)) for path in paths]
    return Search.start(trip, None), [trip.evaluate(Path((leg,))) for leg in legs]


def outside_of(extracted, routes):
    inside = set(extracted.corridor.arcs["arc"].tolist())
    return [route for route in routes if not inside.issuperset(route.path.arcs.tolist())]


@pytest.mark.parametrize("seed", SEEDS)
def test_following_the_clock_narrows_a_corridor_and_loses_no_good_route(seed, monkeypatch):
    search, routes = every_route(country(seed))
    narrowed = 0
    for level, rank in product((0.2, 0.6, 0.9), (0, 5)):
        best = sorted(routes, key=lambda route: route.time.quantile(level))[rank]
        deadline = best.time.quantile(level)
        utility, cutoff = on_time_utility(deadline), best.chance(deadline) + 0.001
        regimes = open_regimes(search.trip.probabilities, utility, best, cutoff, 0.0002)
        extraction = corridor.CorridorExtraction(search.trip, search.initial, utility, cutoff, 1e-4, regimes)
        extracted = extraction.extract()
        assert extracted.outside <= cutoff + 1e-12
        assert all(route.chance(deadline) <= extracted.outside for route in outside_of(extracted, routes))
        assert not search.trip.workspace.surcharges.any()
        with monkeypatch.context() as patch:
            patch.setattr(corridor, "by_the_clock", lambda _, cut, *__: cut)
            narrowed += len(extracted.corridor.arcs) < len(extraction.extract().corridor.arcs)
    assert narrowed


@pytest.mark.parametrize("seed", SEEDS)
def test_a_blend_of_the_regimes_loses_no_route_with_a_good_mean(seed):
    document = {"step_s": 5, "level_variation": 0.1, "edges": []}
    network, rng = country(seed), random.Random(seed)
    for ends in zip(network.edges.tail, network.edges.head, strict=True):
        tail, head = (network.nodes.ids[end] for end in ends)
        road = {"length_m": rng.uniform(100, 2500), "speed_kph": 50, "signals": rng.choice([0, 0, 1, 4])}
        document["edges"].append({"from": tail, "to": head} | road)
    search, routes = every_route(read_definition(document))
    best, probabilities = min(routes, key=lambda route: route.time.mean), search.trip.probabilities
    horizons = np.maximum(best.horizons(0.1), int(best.time.mean)) + 100
    utility = linear_utility(int(horizons.max()))._replace(shortening=horizons.max() - horizons)

    def expected(route):
        return (route.masses * (horizons[:, None] - np.arange(route.masses.shape[1])).clip(0)).sum()

    extraction = corridor.CorridorExtraction(search.trip, search.initial, utility, expected(best) + 1, 0.05)
    extracted = extraction.extract()
    assert extraction._base == len(probabilities)
    assert len(outside := outside_of(extracted, routes)) > len(routes) / 2
    assert max(map(expected, outside)) <= extracted.outside <= expected(best) + 1


def test_a_blend_is_the_greatest_mean_that_keeps_to_its_caps():
    rng = np.random.default_rng(0)
    weights = np.float32(rng.lognormal(0, 1, (200, 4, 1)) * (rng.random((200, 4, 1)) > 0.1))
    probabilities, caps = np.array([0.5, 0.3, 0.15, 0.05]), np.float32([1, 1.2, 1.5, 2])
    blend_weights(weights[:, :, 0].T.copy(), probabilities, caps, blends := np.empty(200, np.float32))
    for factor, holds in ((1.0, True), (1.001, False)):
        tried = factor * np.float64(blends[blends > 0])
        means = np.minimum(weights[blends > 0, :, 0], np.outer(tried, caps)) @ probabilities
        assert ((means >= tried) == holds).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_certain_regimes_are_granted_and_the_bound_still_holds(seed):
    search, routes = every_route(network := country(seed))
    router = Router(network, SearchOptions(small_graph_vertices=0, usual_chance=0.05))
    best = min(routes, key=lambda route: route.time.quantile(0.95))
    deadline = best.time.quantile(0.95)
    assert open_regimes(search.trip.probabilities, on_time_utility(deadline), best, 0.95, 1.5e-4).granted
    trip = {"origin": "0,0", "destination": "4,4", "depart_at": START}
    certificate = router.route(trip | {"arrive_by": START + timedelta(seconds=10 * deadline)}).certificate
    assert certificate.status == "proven"
    assert max(route.chance(deadline) for route in routes) <= certificate.bound + 1e-7
