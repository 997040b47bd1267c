"""Fits that reach unobserved roads, judged on simulated cities."""

from io import BytesIO

import numpy as np
import pytest

from planner import Router, backtest, fit, read_definition
from planner.errors import InvalidInputError
from planner.export import to_definition
from planner.feeding.files import read_history
from planner.fitting.calibration.spread import FORECAST, Calibration, calibrate_spread
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.live.feeds import feed_of_pings
from planner.fitting.options import ObservationOptions
from planner.fitting.reports import Report
from planner.fitting.trips.recordings import Recordings
from planner.network.archive import load_network, save_network
from planner.network.learned import Spread
from planner.readers.observations.sources import no_progress
from planner.regimes import derived_probabilities
from tests.support.builders import edge, period, pmf
from tests.support.cities import City
from tests.support.observing import crossing, moments, road, write

pytestmark = pytest.mark.slow

CORNERS = {"origin": "0,0", "destination": "9,11", "depart_at": "2027-03-16T08:00", "confidence": 0.9}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "observed.csv"


@pytest.fixture(scope="module")
def pinged(tmp_path_factory):
    city = City(2.2, unevenness=0.08)
    trips = city.trips(city.rounds(0.6), 1200)
    return city, *fit(
        city.network, city.write_pings(tmp_path_factory.mktemp("pings") / "pings.csv", trips, rest_s=40)
    )


@pytest.mark.parametrize(("slowness", "with_ids"), [(1.3, True), (3, True), (2.2, False)])
def test_promises_hold_on_recommended_routes_with_a_fifth_of_the_roads_observed(file, slowness, with_ids):
    city = City(slowness, side=20)
    trips = city.trips(city.rounds(0.2), 1000)
    network, report = fit(city.network, city.write_readings(file, trips, with_ids))
    assert report.fitted_edges + report.inferred_edges == len(city.free_s) > 4 * report.fitted_edges
    assert network.assumed_edge_count == report.inferred_edges
    assert 0.86 <= city.met(network) <= 0.96


def test_unobserved_roads_follow_their_own_district_and_hours(file):
    city = City(1.5, side=24, unevenness=0)
    edges = city.network.edges
    is_west = city.network.nodes.points[edges.tail, 0] < np.median(city.network.nodes.points[:, 0])
    seen = np.flatnonzero(city.random.random(len(is_west)) < 0.2)[:, None]
    time, _, hour = moments(14, every_min=97)
    seconds = city.usual_s[seen] * np.where(is_west[seen] & (hour > 6) & (hour < 20), 2, 1)
    network = fit(city.network, write(file, edge_id=seen, time=time, travel_time_s=seconds)).network
    far = [str(edges.numbers[name]) for name in edges.ids if edges.numbers[name] not in seen]
    for node, by_day in (("2,10", 2), ("21,10", 1)):
        name = next(name for name in far if network.nodes.ids[edges.tail[int(name)]] == node)
        means = [crossing(network, clock, edges=[name]).mean_s for clock in ("03:00", "13:00")]
        assert means / city.usual_s[int(name)] == pytest.approx([1, by_day], rel=0.15)


def test_pings_give_promises_from_door_to_door(pinged):
    city, network, report = pinged
    assert (report.layout, report.matching.trips, report.rejected) == ("pings", 1200, 0)
    assert 0.87 <= city.met(network, rest_s=40) <= 0.96
    assert 20 < network.settings.leg_delay_s < 80
    route = Router(network).route(CORNERS).routes[0]
    assert route.observed_share == pytest.approx(1 - route.assumed_share)
    assert route.observed_share > 0.5
    assert 1 < route.planning_time_index < 2.5


@pytest.mark.parametrize(("delivery_share", "delivery_s"), [(0, 0), (0.05, 1500), (1, 240)])
def test_the_longest_standstills_of_traffic_count_and_deliveries_do_not(file, delivery_share, delivery_s):
    city = City(1.5, side=10, unevenness=0)
    routes = city.rounds(0.5)
    trips, edges = list(city.trips(routes, 1500)), routes[0]
    # One queue in 16 passes for a stop. Where every trip has a delivery, there are none.
    queues_s = city.random.lognormal(np.log(45), 0.9, len(trips)) * (delivery_share < 1)
    deliveries_s = delivery_s * (city.random.random(len(trips)) < delivery_share)
    city.write_pings(file, trips, every_s=15, standstills_s=queues_s + deliveries_s)
    route = crossing(fit(city.network, file).network, "13:00", edges=map(str, edges))
    real_s = city.drive(edges, 13 * 3600, runs=len(trips)).sum(axis=1) + queues_s
    met = np.mean(real_s <= route.quantiles_s["0.95"])
    assert met == pytest.approx(0.95, abs=0.02 if delivery_share < 1 else 0.05)
    assert route.quantiles_s["0.95"] < np.quantile(real_s, 0.95) + 60


def test_a_fit_sees_pings_as_a_feed_would_so_that_usual_ones_are_no_news(file):
    city, options = City(2, side=8, leg_delay_s=40), ObservationOptions()
    city.write_pings(file, city.trips(city.rounds(0.5), 50), rest_s=20)
    [seen] = feed_of_pings(
        city.network, Recordings.read(city.network, file, options, Report(), no_progress, None)
    )
    sent = read_history(city.network, file, options).readings
    assert np.sort(seen["seconds"]) == pytest.approx(np.sort(sent["seconds"]), rel=1e-3)


def test_a_back_test_on_pings_scores_recommended_routes_and_says_when_they_fail(pinged, file):
    city, network, _ = pinged
    city.write_pings(file, city.trips(city.rounds(0.6), 300, first_day=14), rest_s=40)
    tested, bare = (backtest(version, file) for version in (network, city.network))
    assert tested.scores[0] == tested.recommended != tested.driven
    assert tested.recommended.promises[-3].met == pytest.approx(0.9, abs=0.05)
    assert tested.scores[1].promises[-3].met < tested.recommended.promises[-3].met
    assert ["routes fail" in report.notes[-1] for report in (tested, bare)] == [False, True]


def test_a_back_test_of_driven_trips_sees_a_search_that_moves_onto_unobserved_roads(file):
    city = City(3, unevenness=0)
    routes = city.rounds(0.2)
    fitted = to_definition(fit(city.network, city.write_readings(file, city.trips(routes, 500))).network)
    for own in fitted["edges"]:
        own.pop("typical_s", None), own.pop("pattern", None)
    tested = backtest(
        read_definition(fitted), city.write_readings(file, city.trips(routes, 100, first_day=14))
    )
    assert tested.driven.promises[-3].met > 0.8 > 0.5 > tested.recommended.promises[-3].met
    assert "routes fail" in tested.notes[-1]


def test_a_few_dozen_ends_and_durations_set_the_level(file):
    city = City(2.5, unevenness=0.05)
    network, report = fit(city.network, city.write_ends(file, city.trips(city.rounds(0.7), 40)))
    assert (report.layout, report.matched, report.fitted_edges) == ("trip_ends", 40, 0)
    assert 0.8 <= city.met(network) <= 0.99


def test_faulty_trip_ends_are_counted_and_named(file):
    city = City(2, side=8)
    good = "0,0,0.01,0.01,2027-03-01 09:00,600"
    faults = [
        "0,0,0.01,0.01,2027-03-01 09:00,5",
        "0,95,0.01,0.01,2027-03-01 09:00,600",
        "0,0,0.01,0.01,noon,600",
    ]
    rows = ["origin_lon,origin_lat,destination_lon,destination_lat,time,travel_time_s", good, *faults]
    file.write_text("\n".join([*rows, "0,0,0.1,0.1,2027-03-01 09:00,900"]))
    report = fit(city.network, file).report
    assert (report.matched, report.rejected, report.unmatched) == (1, 3, 1)
    assert "impossible speed" in report.rejected_examples[0].reason
    assert any("Too few trips" in note for note in report.notes)
    file.write_text("\n".join([rows[0], *faults]))
    with pytest.raises(InvalidInputError, match="3 rejected"):
        fit(city.network, file)


@pytest.mark.parametrize(
    "measure", [{"travel_time_s": [60, 5]}, {"speed_kph": [60, 400]}, {"speed_mph": [40, 200]}]
)
def test_an_impossible_speed_is_rejected(file, measure):
    report = fit(road(), write(file, edge_id=0, time="2027-03-01 12:01:17", **measure)).report
    assert (report.matched, report.rejected) == (1, 1)


def test_a_learned_network_is_stored_and_exported_whole(pinged):
    _, network, _ = pinged
    save_network(network, stored := BytesIO())
    stored.seek(0)
    for again in (read_definition(to_definition(network)), load_network(stored)):
        assert to_definition(again) == to_definition(network)
        assert Router(again).route(CORNERS) == Router(network).route(CORNERS)


def test_a_learned_edge_has_the_stated_mean_and_variance():
    spread = {"level": 1.02**6, "wait_s": 6, "variation": 0.0}
    learned = {"patterns": [[0] * 16 + [10] * 320], "spread": spread}
    typical_s = 0.1 * 1.02**340
    network = read_definition({"edges": [edge("ab", typical_s=typical_s, pattern=0)], "learned": learned})
    for clock, power in (("07:59", 6), ("08:00", 16)):
        route, mean_s = crossing(network, clock, edges=["ab"]), typical_s * 1.02**power
        assert (route.mean_s, route.sd_s**2) == pytest.approx((mean_s, 6 * 0.7 * mean_s), rel=0.01)
    with pytest.raises(InvalidInputError, match="pattern 1 is not"):
        read_definition({"edges": [edge("ab", typical_s=9, pattern=1)], "learned": learned})


def test_weekly_means_are_those_of_exact_evaluation():
    line = {"kind": "cdf", "seconds": [10, 30, 90], "probabilities": [0.2, 0.7, 1], "interpolate": True}
    periods = [period("00:00", pmf({20: 0.5, 70: 0.5})), period("08:00", line, days=["tue"])]
    network = read_definition({"edges": [edge("ab", periods), edge("bc", length_m=900, speed_kph=50)]})
    means = WeeklyMeans.of(network)
    for number, name in enumerate(network.edges.ids):
        for day, hour in ((0, 3), (1, 8), (5, 12)):
            exact_s = crossing(network, f"{hour:02}:15", day, [name]).mean_s
            assert means.at(number, 48 * day + 2 * hour) == pytest.approx(exact_s, rel=2e-3)


def test_a_spread_is_recovered_from_trips_that_were_drawn_with_it():
    random, true, chances = (
        np.random.default_rng(0),
        Spread(level=1.2, wait_s=20, variation=0.2),
        derived_probabilities(0.1),
    )
    trips = np.zeros(8000, FORECAST)
    trips["moving_s"], trips["rests"] = random.uniform(100, 1500, len(trips)), 1
    trips["clock_s"] = random.integers(60 * 86_400, size=len(trips))
    delay_s = (
        0.7 * 1.2 * trips["moving_s"] * random.choice(true.delay_factors(chances), len(trips), p=chances)
    )
    trips["seconds"] = 50 + 0.3 * 1.2 * trips["moving_s"] + random.gamma(delay_s / 20, 20)
    found, leg_s = calibrate_spread(trips, chances, Calibration(Spread(), 20))
    assert found.level == pytest.approx(1.2, rel=0.02)
    assert (leg_s, found.wait_s, found.variation) == pytest.approx((50, 20, 0.2), rel=0.2)


def test_no_fit_counts_a_delay_that_the_readings_already_hold(file):
    city = City(2, side=12, unevenness=0)
    edges = city.network.edges
    pairs = np.argwhere((edges.head[:, None] == edges.tail) & (edges.tail[:, None] != edges.head))
    turns = [{"edges": [a, b], "seconds": 15} for a, b in pairs.tolist() if edges.names[a] != edges.names[b]]
    parent = read_definition(city.definition | {"turn_delays": turns, "leg_delay_s": 50})
    routes = city.rounds(0.4)
    network = fit(parent, city.write_readings(file, city.trips(routes, 600))).network
    for route in routes[:4]:
        real_s = city.drive(route, 13 * 3600, runs=2000).sum(axis=1).mean()
        assert crossing(network, "13:00", edges=map(str, route)).mean_s == pytest.approx(real_s, rel=0.06)
    assert 0.85 <= city.met(network) <= 0.96


def test_a_refit_to_pings_is_near_a_fit_to_them_all_and_a_small_one_changes_little(tmp_path):
    city = City(2, side=12)
    routes = city.rounds(0.7)
    first = list(city.trips(routes, 500))
    city.usual_s *= 1.3
    second = list(city.trips(routes, 500, first_day=14))

    def fitted(parent, trips):
        return fit(parent, city.write_pings(tmp_path / "pings.csv", trips)).network

    def mean_s(network):
        return Router(network).route(CORNERS | {"depart_at": "2027-03-17T13:00"}).routes[0].mean_s

    earlier = fitted(city.network, first)
    assert mean_s(fitted(earlier, second)) == pytest.approx(
        mean_s(fitted(city.network, first + second)), rel=0.05
    )
    assert mean_s(fitted(earlier, second[:10])) == pytest.approx(mean_s(earlier), rel=0.03)
    assert mean_s(fitted(earlier, second)) > 1.08 * mean_s(earlier)


@pytest.mark.parametrize("delivery_s", [0, 240])
def test_deliveries_that_are_left_in_readings_bring_a_warning(file, delivery_s):
    random, (time, _, _) = np.random.default_rng(0), moments(2, every_min=31)
    seconds = 60 + delivery_s * (random.integers(8, size=(len(time), 1)) == np.arange(8))
    entry = time[:, None] + seconds.cumsum(axis=1) - seconds
    write(file, edge_id=np.arange(8), time=entry, travel_time_s=seconds, trip_id=np.c_[: len(time)])
    assert any("deliveries" in note for note in fit(road(8), file).report.notes) == bool(delivery_s)
