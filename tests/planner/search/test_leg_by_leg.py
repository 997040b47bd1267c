"""The leg-by-leg bound of a tour, against every route of small networks and against the whole search."""

import random
from dataclasses import replace
from itertools import product
from math import inf

import numpy as np
import pytest

from planner import Router, read_definition
from planner.cancel import start_timer
from planner.graph.topology import Topology
from planner.kernels.search.envelope import fill_envelope
from planner.kernels.search.utility import linear_utility, on_time_utility
from planner.routing.context import QueryContext
from planner.routing.query import RouteQuery
from planner.search.leg_by_leg import bound_leg_by_leg
from planner.search.objectives.mean import Mean
from planner.search.options import SearchOptions
from planner.traffic.metric import Metrics
from planner.traffic.model import build_model
from planner.traffic.workspace import Workspace
from tests.planner.search.test_driving_against_enumeration import problem
from tests.planner.search.test_timed_trips_against_enumeration import TRIP, random_tour, setting
from tests.support import oracle
from tests.support.random_networks import DEPART_AT
from tests.support.towns import random_town


def start_search(network, query):
    query, topology, model = RouteQuery(**query), Topology(network), build_model(network)
    metric = Metrics(topology, model).for_vehicle(query.vehicle, query.avoid)
    context = QueryContext(metric, Workspace(model, topology.graph), SearchOptions())
    scenario = context.scenario(query.depart_at, query, query.visits)
    return context.start_search(query, scenario, start_timer(inf), Mean())[1]


def check_bounds(search, times, punctual_times):
    trip, step_s = replace(search.trip, must_meet_windows=True), search.trip.scenario.grid.step_s
    reference = trip.evaluate(search.initial.path)
    for level, margin in product((0.1, 0.6, 0.97), (0.001, 0.2)):
        deadline = min(oracle.quantile(time, level) for time in times) // step_s
        best = max(oracle.chance(time, deadline * step_s) for time in punctual_times)
        assert bound_leg_by_leg(trip, reference, on_time_utility(deadline), margin) >= best - 1e-7
        spare = max(
            sum(mass * max(deadline + 1 - s / step_s, 0) for s, mass in time.items()) for time in times
        )
        assert (
            bound_leg_by_leg(search.trip, reference, linear_utility(deadline + 1), 10 * margin)
            >= spare - 1e-6
        )


@pytest.mark.parametrize("seed", range(2000, 2040))
def test_no_tour_with_windows_and_closures_beats_the_bound(seed):
    document, router, rng, closures = setting(seed)
    stop, paths = random_tour(document, rng)
    reference = oracle.Oracle(document, DEPART_AT, closures=closures)
    search = start_search(
        router.network, TRIP | {"depart_at": DEPART_AT, "via": [stop], "closures": closures}
    )
    check_bounds(
        search, *([reference.travel_time(path, None, drops) for path in paths] for drops in (False, True))
    )


@pytest.mark.parametrize("seed", range(300, 330))
def test_no_tour_that_keeps_its_direction_beats_the_bound(seed):
    router, reference, trip, paths = problem(seed, has_stop=True)
    times = list(map(reference.travel_time, paths))
    check_bounds(start_search(router.network, trip), times, times)


@pytest.mark.parametrize("seed", range(4))
def test_on_a_town_the_bound_holds_for_the_routes_of_the_whole_search(seed):
    document, rng = random_town(seed, 10), random.Random(seed)
    network, nodes = read_definition(document), [node["id"] for node in rng.sample(document["nodes"], 5)]
    via = [{"at": node, "dwell_s": 62} for node in nodes[1:-1]]
    query = {"origin": nodes[0], "destination": nodes[-1], "via": via, "depart_at": "2027-03-02T07:10Z"}
    whole = Router(network, SearchOptions(leg_by_leg_stops=99))
    routes = [
        whole.route(query | {"confidence": level, "time_limit_s": 600}).routes[0]
        for level in (0.1, 0.6, 0.97)
    ]
    times = [
        dict(zip(r.travel_time.seconds, np.diff(r.travel_time.cdf, prepend=0), strict=True)) for r in routes
    ]
    check_bounds(start_search(network, query), times, times)


@pytest.mark.parametrize("theta", [0.01, 0.1, 0.4])
def test_the_envelope_is_the_most_that_any_two_point_distribution_can_expect(theta):
    values, envelope = np.sort(np.random.default_rng(0).random(40) ** 3)[::-1].copy(), np.empty(40)
    fill_envelope(values, theta, envelope)
    z, extended = np.append(np.exp(-theta * np.arange(40)), 0), np.append(values, values[-1])
    for step in range(40):
        pairs = product(range(step + 1), range(step + 1, 41))
        mixes = ((early, late, (z[step] - z[late]) / (z[early] - z[late])) for early, late in pairs)
        most = max(share * extended[early] + (1 - share) * extended[late] for early, late, share in mixes)
        assert envelope[step] == pytest.approx(most)
