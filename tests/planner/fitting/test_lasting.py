"""Refits, new maps, holidays and named regimes."""

from datetime import date

import numpy as np
import pytest

from planner import Router, carry_fit, fit, read_definition, read_network
from planner.errors import InvalidInputError
from planner.export import to_definition
from tests.support.builders import edge, period
from tests.support.cities import City
from tests.support.observing import crossing, moments, road, write, write_trips

NODES = {
    1: (8.6, 49.4),
    2: (8.601, 49.4),
    3: (8.61, 49.4),
    4: (8.611, 49.4),
    5: (8.61, 49.401),
    6: (8.601, 49.401),
}
JANUARY = {100: ("secondary", [1, 2, 3, 4]), 101: ("residential", [3, 5])}
FEBRUARY = JANUARY | {102: ("service", [2, 6])}
TRIP = {"depart_at": "2027-03-02T12:00", "origin": "1"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "readings.csv"


def street_map(path, ways):
    nodes = [f'<node id="{node}" lon="{lon}" lat="{lat}"/>' for node, (lon, lat) in NODES.items()]
    for way, (kind, chain) in ways.items():
        refs = "".join(f'<nd ref="{node}"/>' for node in chain)
        nodes.append(f'<way id="{way}">{refs}<tag k="highway" v="{kind}"/></way>')
    path.write_text(f'<osm version="0.6">{"".join(nodes)}</osm>')
    return read_network(path)


@pytest.mark.parametrize(("before", "after"), [(JANUARY, FEBRUARY), (FEBRUARY, JANUARY)])
def test_a_fit_survives_a_driveway_that_splits_a_road_or_no_longer_does(tmp_path, file, before, after):
    old, new = street_map(tmp_path / "old.osm", before), street_map(tmp_path / "new.osm", after)
    driven = Router(old).route(TRIP | {"destination": "4"}).routes[0].edges
    length_m = old.edges.length_m[[old.edges.numbers[name] for name in driven]]
    time, _, _ = moments(14, every_min=61)
    fitted = fit(
        old, write(file, edge_id=np.c_[driven], time=time, travel_time_s=np.c_[length_m / 4])
    ).network
    carried, report = carry_fit(new, fitted)
    for destination, metres in (("3", 723.6), ("4", 796)):
        route = Router(carried).route(TRIP | {"destination": destination}).routes[0]
        assert route.mean_s - carried.settings.leg_delay_s == pytest.approx(metres / 4, rel=0.03)
        assert route.observed_share == 1
    assert (report.carried_edges, report.lost_edges) == (5 - len(driven), 0)
    assert Router(carried).route(TRIP | {"origin": "4", "destination": "1"}).routes[0].assumed_share == 1
    with pytest.raises(InvalidInputError, match="never fitted"):
        carry_fit(new, old)
    with pytest.raises(InvalidInputError, match="same place"):
        carry_fit(road(), fitted)


def test_a_learned_fit_is_carried_to_renamed_roads_and_reaches_new_ones(file):
    city = City(2.5, side=10, unevenness=0.05)
    fitted = fit(city.network, city.write_pings(file, city.trips(city.rounds(0.6), 150))).network
    assert to_definition(carry_fit(city.network, fitted).network) == to_definition(fitted)
    renamed = [own | {"id": f"new-{number}"} for number, own in enumerate(city.definition["edges"])]
    diagonal = {"id": "diagonal", "from": "1,1", "to": "2,2", "length_m": 283, "speed_kph": 30}
    carried, report = carry_fit(read_definition(city.definition | {"edges": [*renamed, diagonal]}), fitted)
    assert (report.carried_edges, report.inferred_edges, report.lost_edges) == (len(renamed), 1, 0)
    assert carried.edges.typical_s[:-1] == pytest.approx(fitted.edges.typical_s, rel=0.01)
    assert crossing(carried, edges=["diagonal"]).mean_s == pytest.approx(2.7 * 34, rel=0.2)


def test_ninety_readings_do_not_overturn_a_large_fit(file):
    large = fit(road(9), write_trips(file, 9, 2000, 0.15, seed=1)).network
    refitted = fit(large, write_trips(file, 9, 10, 0.9, seed=2, days=2)).network
    assert refitted.correlation == pytest.approx(large.correlation, abs=0.015)
    assert refitted.edges.sample_size.min() >= 2000
    before, after = (crossing(network, edges="012345678") for network in (large, refitted))
    assert after.quantiles_s["0.9"] == pytest.approx(before.quantiles_s["0.9"], rel=0.02)


@pytest.fixture(scope="module", params=["write_pings", "write_readings"])
def well_known(request, tmp_path_factory):
    """A city, its longest round, and its fit to a fortnight's trips."""
    city = City(2, side=10)
    routes = city.rounds(0.7)
    file = getattr(city, request.param)(
        tmp_path_factory.mktemp("city") / "trips.csv", city.trips(routes, 800)
    )
    return city, np.array(max(routes, key=len)), fit(city.network, file).network


@pytest.mark.parametrize(("edges", "rows", "factor"), [(1, 1, 10), (3, 3, 10), (12, 12, 4)])
def test_a_refit_to_one_jam_makes_no_habit_of_it(well_known, file, edges, rows, factor):
    city, route, network = well_known
    jammed = route[:edges]
    time = moments(1, first_day=14)[0][96 : 96 + rows, None]  # from 08:00 on a Monday
    seconds = factor * city.drive(jammed, 8 * 3600, runs=rows)
    refitted = fit(network, write(file, edge_id=jammed, time=time, travel_time_s=seconds)).network

    def slowdown(clock, day):
        before, after = (crossing(own, clock, day, map(str, jammed)).mean_s for own in (network, refitted))
        return after / before

    assert 1 < slowdown("08:10", 21) < factor * 0.6
    assert [slowdown("13:00", 21), slowdown("03:00", 27)] == pytest.approx([1, 1], abs=0.3)
    assert (refitted.edges.sample_size - network.edges.sample_size)[jammed].tolist() == [rows] * edges


def test_one_reading_of_an_unseen_road_is_weighed_against_a_fit_to_trips_ends(file):
    city = City(2, side=8)
    network = fit(city.network, city.write_ends(file, city.trips(city.rounds(0.7), 200))).network
    usual_s = crossing(network).mean_s
    write(file, edge_id=0, time="2027-03-15 08:00", travel_time_s=10 * usual_s)
    assert usual_s < crossing(fit(network, file).network).mean_s < 10**0.5 * usual_s


def test_a_refit_follows_weeks_of_readings_on_a_road_that_has_changed(well_known, file):
    city, route, network = well_known
    time, _, _ = moments(28, every_min=67, first_day=14)
    seconds = 2 * city.drive(route[:1], 13 * 3600, runs=len(time))[:, 0]
    refitted = fit(network, write(file, edge_id=route[0], time=time, travel_time_s=seconds)).network
    assert crossing(refitted, edges=[str(route[0])]).mean_s == pytest.approx(seconds.mean(), rel=0.15)


def test_a_refit_shows_the_real_observations_of_both_fits_and_no_others(well_known, file):
    _, route, network = well_known
    write(file, edge_id=route[0], time="2027-03-15 02:30", travel_time_s=50)
    before, after = network.edges.observed, fit(network, file).network.edges.observed
    assert after[route[0]].tolist() == [(2, 1, 50), *before[route[0]].tolist()]
    assert np.array_equal(after.take(route[1:]).values, before.take(route[1:]).values)


@pytest.mark.parametrize("holidays", [None, "GB", [date(2027, 3, 26), date(2027, 5, 3)]])
def test_public_holidays_count_with_sundays_and_follow_them(file, holidays):
    time, day, _ = moments(28, every_min=30)
    is_off = (day % 7 >= 5) | (day == 25)  # Good Friday
    write(file, edge_id=0, time=time, travel_time_s=np.where(is_off, 60, 120))
    network, report = fit(road(timezone="Europe/London"), file, holidays=holidays)
    assert report.holidays == [date(2027, 3, 26)]
    network = read_definition(to_definition(network))
    means = [crossing(network, day=day).mean_s for day in (56, 63, 64, 25, 32)]  # 63 is May Day
    assert means == pytest.approx([120, 60, 120, 60, 120], rel=0.04)


def test_a_holiday_begins_at_local_midnight_even_on_the_day_that_the_clocks_change():
    periods = [period("00:00", 600, days=["mon", "tue"]), period("00:00", 60, days=["sun"])]
    document = {
        "edges": [edge("ab", 120), edge("bc", periods)],
        "timezone": "Europe/Berlin",
        "holidays": "DE",
    }
    router = Router(read_definition(document))
    departures = ("28T23:59", "29T23:57", "29T23:59")  # Easter Sunday and Monday
    routes = [
        router.route({"origin": "a", "destination": "c", "depart_at": f"2027-03-{d}"}) for d in departures
    ]
    assert [reply.routes[0].mean_s for reply in routes] == [180, 180, 720]
    with pytest.raises(InvalidInputError, match="ISO 3166"):
        read_definition(document | {"holidays": "QQ"})


def test_holidays_that_are_unlike_sundays_become_a_kind_of_day_and_outlast_a_refit(file):
    def means(network):
        network = read_definition(to_definition(network))
        return [crossing(network, at, day).mean_s for day in (56, 62, 63) for at in ("03:00", "12:00")]

    time, day, hour = moments(35, every_min=10)
    is_busy = np.isin(day, (25, 28)) & (np.abs(hour - 13) < 4)  # Good Friday and Easter Monday
    write(file, edge_id=0, time=time, travel_time_s=np.where(is_busy, 200, np.where(day % 7 >= 5, 60, 90)))
    network, report = fit(
        road(timezone="Europe/London"), file, holidays=["2027-03-26", "2027-03-29", "2027-05-03"]
    )
    assert ["holiday"] in report.kinds_of_day
    assert means(network) == pytest.approx([90, 90, 60, 60, 90, 200], rel=0.08)

    time, day, _ = moments(7, every_min=10, first_day=35)
    write(file, edge_id=0, time=time, travel_time_s=np.where(day % 7 >= 5, 60, 90))
    assert means(fit(network, file).network) == pytest.approx([90, 90, 60, 60, 90, 200], rel=0.08)


def test_pings_of_one_holiday_teach_the_next_and_leave_sundays_alone(file):
    city = City(2, side=8, holidays=["2027-03-08", "2027-05-03"])
    routes = city.rounds(0.5)
    trips = [
        (edges, passed_s[0] + (passed_s - passed_s[0]) * (1.5 if passed_s[0] // 86_400 == 7 else 1))
        for edges, passed_s in city.trips(routes, 1000)
    ]
    network, report = fit(city.network, city.write_pings(file, trips))
    assert report.holidays == [date(2027, 3, 8)]
    network, edges = read_definition(to_definition(network)), list(map(str, routes[0]))
    monday, sunday, holiday = (crossing(network, day=day, edges=edges).mean_s for day in (56, 62, 63))
    assert [sunday / monday, holiday / monday] == pytest.approx([1, 1.5], rel=0.08)


def test_a_road_has_its_own_periods_on_a_holiday_and_a_timetable_keeps_its_weekday():
    sailing = {"kind": "arrival_cdf", "times": ["12:00"], "probabilities": [1], "timetabled": True}
    ferry = [
        {"start": "00:00", "days": ["mon"], "distribution": sailing},
        period("11:00", 50_000, days=["mon"]),
    ]
    road_periods = [
        period("00:00", 60),
        period("08:00", 600, days=["holiday"]),
        period("08:00", 5, days=["sun"]),
    ]
    document = {"edges": [edge("ab", road_periods), edge("bc", ferry)], "holidays": ["2027-03-08"]}
    router = Router(read_definition(document))

    def mean_s(destination, departure):
        query = {"origin": "a", "destination": destination, "depart_at": f"2027-03-{departure}"}
        return router.route(query).routes[0].mean_s

    assert [mean_s("b", at) for at in ("01T09:00", "07T09:00", "08T07:00", "08T09:00")] == [60, 5, 60, 600]
    assert [mean_s("c", at) for at in ("01T09:00", "08T09:00", "08T10:55")] == [10_800, 10_800, 50_600]
    ferry[1]["days"] = ["mon", "holiday"]
    with pytest.raises(InvalidInputError, match="timetable runs by the day of the week"):
        read_definition(document | {"edges": [edge("bc", ferry)]})
    with pytest.raises(InvalidInputError, match="all for holidays"):
        read_definition(document | {"edges": [edge("ab", road_periods[1:2])]})


def test_free_flow_comes_from_the_data(file):
    time, _, hour = moments(14, every_min=15)
    seconds = np.where(np.abs(hour - 8) < 1, 80, 40) * np.random.default_rng(0).lognormal(0, 0.05, len(time))
    network = fit(road(), write(file, edge_id=0, time=time, travel_time_s=seconds)).network
    assert crossing(network).free_flow_s == pytest.approx(38, rel=0.05)
    assert [crossing(network, at).planning_time_index for at in ("12:00", "08:00")] == pytest.approx(
        [1.15, 2.3], rel=0.08
    )


@pytest.mark.parametrize("layout", ["write_pings", "write_ends"])
def test_named_regimes_are_fitted_from_trips_and_outlast_a_dry_week(file, layout):
    def fitted(parent, first_day, wet_days):
        trips = list(city.trips(routes, 600, first_day))
        is_wet = np.isin([passed_s[0] // 86_400 for _, passed_s in trips], wet_days)
        trips = [(e, s[0] + (s - s[0]) * (1 + 0.4 * wet)) for (e, s), wet in zip(trips, is_wet, strict=True)]
        return fit(parent, getattr(city, layout)(file, trips, regimes=np.where(is_wet, "wet", "dry")))

    def slowness(network):
        router = Router(read_definition(to_definition(network)))
        query = {"edges": list(map(str, routes[0])), "depart_at": "2027-04-06T13:00"}
        real_s = city.drive(routes[0], 13 * 3600, runs=2000).sum(axis=1).mean()
        return [router.evaluate(query, regime_probabilities={r: 1}).mean_s / real_s for r in ("dry", "wet")]

    city = City(2, side=8, unevenness=0)
    routes = city.rounds(0.5)
    network, report = fitted(city.network, 0, [1, 2, 8, 11])
    assert report.regimes == pytest.approx({"dry": 0.67, "wet": 0.33}, abs=0.07)
    assert slowness(network) == pytest.approx([1, 1.4], rel=0.07)
    assert slowness(fitted(network, 14, []).network) == pytest.approx([1, 1.4], rel=0.07)
    write(file, edge_id=routes[-1][0], time="2027-03-16 13:00", travel_time_s=40, regime="dry")
    assert slowness(fit(network, file).network) == pytest.approx(slowness(network), rel=0.04)
    with pytest.raises(InvalidInputError, match="no regime 'snow'"):
        fit(network, getattr(city, layout)(file, city.trips(routes, 9), regimes=np.full(9, "snow")))


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_regime_column_that_explains_nothing_leaves_promises_true(file, share):
    city = City(2, side=12, unevenness=0)
    trips, regimes = city.trips(city.rounds(share), 2000), np.resize(["dry", "wet"], 2000)
    assert (
        0.87 <= city.met(fit(city.network, city.write_readings(file, trips, regimes=regimes)).network) <= 0.95
    )


@pytest.mark.slow
def test_named_regimes_are_fitted_from_a_column_and_reach_unobserved_roads(file):
    def means(network, name):
        query = {"edges": [name], "depart_at": "2027-03-02T12:00"}
        router = Router(network)
        return [
            router.evaluate(query | {"regime_probabilities": {regime: 1}}).mean_s for regime in ("dry", "wet")
        ]

    time, day, _ = moments(20, every_min=60)
    regime, seconds = np.where(day % 4, "dry", "wet"), np.where(day % 4, 70, 105)
    network, report = fit(
        road(13), write(file, edge_id=np.c_[:12], time=time, travel_time_s=seconds, regime=regime)
    )
    assert report.regimes == Router(network).regimes == {"dry": 0.75, "wet": 0.25}
    assert means(network, "0") == pytest.approx([70, 105], rel=0.04)
    assert means(read_definition(to_definition(network)), "12") == pytest.approx([70, 105], rel=0.1)
    time, _, _ = moments(5, every_min=60, first_day=20)
    refitted = fit(
        network, write(file, edge_id=np.c_[:12], time=time, travel_time_s=70, regime="dry")
    ).network
    assert means(refitted, "0") == pytest.approx([70, 105], rel=0.04)
    assert means(refitted, "12") == pytest.approx([70, 105], rel=0.1)
    with pytest.raises(InvalidInputError, match="no regime 'snow'"):
        fit(network, write(file, edge_id=0, time=time, travel_time_s=70, regime="snow"))
