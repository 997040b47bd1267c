"""Routes on real cities."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.trips import by_objective, random_trips
from planner import Router
from planner.assumed import distinct_roads
from planner.search.options import SearchOptions

MORNING = "2027-03-02T08:00"


def test_random_trips_are_proven_with_aggregation_and_dominance_at_work(city):
    dominated = 0
    for name in ("porto.osm.pbf", "columbus.osm.pbf", "heidelberg.osm.pbf"):
        router, tally = city(name), Counter()
        for trip in random_trips(router, MORNING, seed=0, count=40):
            for query in by_objective(trip).values():
                reply = router.route(query | {"time_limit_s": 600})
                assert reply.certificate.status == "proven"
                tally.update(vars(reply.search))
        assert 0 < tally["states_after"] < tally["states_before"]
        dominated += tally["pruned_by_dominance"]
    assert dominated > 0  # on some maps the bound drops every label before another can dominate it


@pytest.mark.parametrize("clock", ["06:40", "08:35"])
def test_tightened_bounds_hold_as_traffic_builds_and_eases(city, clock):
    """From a poor first route, against a search that counts each road at its best over the whole trip."""
    router = city("heidelberg.osm.pbf")
    trips = random_trips(router, f"2027-03-02T{clock}", seed=2, count=8)
    untightened = Router(router.network, SearchOptions(tightened_vertices=np.inf, timed_weights=0))
    best = [untightened.route(trip | {"tolerance": 1e-5}).certificate.value for trip in trips]
    router = Router(router.network, SearchOptions(tightened_vertices=0, usual_chance=0.05))
    for trip, chance in zip(trips, best, strict=True):
        certificate = router.route(trip | {"time_limit_s": 600}).certificate
        assert certificate.status == "proven"
        assert chance <= certificate.bound + 1e-7


def simulate(router, route, rng, count):
    """Drive a route many times, drawing each edge's time from its continuous distribution."""
    network, step_s, model = router.network, router.network.settings.step_s, router.network.assumed
    edges = [network.edges.numbers[edge] for edge in route.edges]
    columns = (
        network.edges.length_m,
        network.edges.speed_kph,
        network.edges.road_class,
        network.edges.signals,
    )
    roads, road_of = distinct_roads(*(column[edges] for column in columns))
    chances = np.array(list(router.regimes.values()))
    factors = model.regime_factors(chances, model.correlation, network.settings.level_variation)
    table = model.distributions(roads, factors, model.correlation)
    shape = (len(roads), len(chances), -1)
    moments = table.moments.reshape(*shape, 3)
    jam_s, jam_chances = (
        column.reshape(*shape, len(model.jam_seconds)) for column in (table.seconds, table.probabilities)
    )
    starts_s, levels = np.transpose(model.week())
    start = route.depart_at
    week_s = timedelta(days=start.weekday(), hours=start.hour, minutes=start.minute).total_seconds()

    regime, elapsed_s = rng.choice(len(chances), count, p=chances), np.zeros(count)
    delay_of = {(before, after): seconds for before, after, seconds in zip(*network.turn_delays, strict=True)}
    delays_s = [network.settings.leg_delay_s, *(delay_of.get(turn, 0) for turn in pairwise(edges))]
    for road, delay_s in zip(road_of, delays_s, strict=True):
        case = (road, regime, levels[np.searchsorted(starts_s, week_s + elapsed_s, "right") - 1])
        least, mean, deviation = moments[case].T
        seconds = least + rng.gamma(((mean - least) / deviation) ** 2, deviation**2 / (mean - least))
        jam = (rng.random((count, 1)) > jam_chances[case].cumsum(axis=1)).sum(axis=1)
        seconds = np.column_stack([jam_s[case], seconds])[np.arange(count), jam]
        for part_s in (seconds, delay_s):
            elapsed_s += np.floor(part_s / step_s + rng.random(count)) * step_s
    return elapsed_s


def test_a_simulation_agrees_with_the_returned_cdf(city):
    router, rng = city("porto.osm.pbf"), np.random.default_rng(0)
    for trip in random_trips(router, "2027-03-02T07:10", seed=1, count=3):
        nodes = router.route(trip).routes[0].nodes
        route = router.route(trip | {"origin": nodes[0], "destination": nodes[-1]}).routes[0]
        trips_s = np.sort(simulate(router, route, rng, 20_000))
        simulated = trips_s.searchsorted(route.travel_time.seconds, "right") / len(trips_s)
        assert np.abs(simulated - route.travel_time.cdf).max() < 0.0138  # Kolmogorov's 99.9% bound
