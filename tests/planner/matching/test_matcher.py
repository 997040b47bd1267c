"""Matches of simulated drives, whose roads, stops and noise are known."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.tracks import mismatch_m, read_tracks, thinned
from planner import Router, match, read_definition, read_network
from planner.cancel import Cancellation
from planner.errors import CancelledError, InvalidInputError, OffNetworkError
from planner.matching import decoding
from planner.matching.options import MatchOptions
from planner.matching.roads import roads_of
from planner.routing.match import match_points
from tests.support.builders import edge
from tests.support.drives import (
    BLOCK_M,
    ELL,
    STRAIGHT,
    as_points,
    degrees,
    drive,
    edges_along,
    grid,
    grid_router,
    random_walk,
)


@pytest.fixture(scope="module")
def town():
    return grid_router()


def paths(router, rows, **options):
    return [trip.edges for trip in match(router, as_points(rows), **options).trips]


@pytest.mark.parametrize("every_s", [1, 5, 15])
def test_random_drives_are_recovered(town, every_s):
    rng = np.random.default_rng(every_s)
    for seed in range(20):
        corners = random_walk(rng, 12)
        assert paths(town, drive(corners, every_s, seed=seed)) == [edges_along(corners)]


def test_a_trip_tells_its_length_its_times_and_where_each_ping_was(town):
    rows = drive(ELL, noise_m=0)
    reply = match(town, as_points(rows), annotations=True)
    (trip,) = reply.trips
    assert (trip.distance_m, trip.duration_s) == (pytest.approx(1000, abs=0.1), 100)
    assert trip.depart_at.isoformat() == "2027-03-02T08:00:00+00:00"
    assert trip.shares == pytest.approx([0.5, 1, 1, 1, 1, 0.5])
    expected = degrees([(100, 0), *(np.array(ELL[1:-1]) * BLOCK_M), (600, 500)])
    assert np.array(trip.geometry.coordinates) == pytest.approx(expected, abs=1e-7)
    assert [point.along_m for point in reply.points] == pytest.approx(10 * rows[:, 2], abs=0.1)


def test_dense_pings_keep_their_own_places(town):
    rows = drive(STRAIGHT, every_s=0.5, noise_m=0, waits=[(500, 40, 0)])
    along_m = [point.along_m for point in match(town, as_points(rows), annotations=True).points]
    assert along_m == pytest.approx(rows[:, 0] - 100, abs=0.1)


@pytest.mark.parametrize("noise_m", [2, 12, 30])
def test_the_noise_is_measured(town, noise_m):
    corners = random_walk(np.random.default_rng(1), 30)
    (trip,) = match(town, as_points(drive(corners, 2, noise_m))).trips
    assert trip.edges == edges_along(corners)
    assert trip.noise_m == pytest.approx(noise_m, rel=0.25)


def test_sparse_pings_go_round_a_one_way_street():
    router = grid_router(without=edges_along([(1, 0), (2, 0)]))
    around = [(0, 0), (1, 0), (1, 1), (2, 1), (2, 0), (3, 0)]
    assert paths(router, np.array([[100, 0, 0], [500, 0, 90]])) == [edges_along(around)]


@pytest.mark.parametrize("length", [2, 3, 4])
def test_a_banned_sequence_is_never_matched(length):
    banned = edges_along(ELL[1 : length + 2])
    router = grid_router(turn_restrictions=[{"edges": banned}])
    for every_s in (2, 30, 100):
        for path in paths(router, drive(ELL, every_s)):
            assert " ".join(banned) not in " ".join(path)
    assert paths(router, drive(ELL[2:])) == [edges_along(ELL[2:])]


def test_random_pings_give_only_paths_that_can_be_driven_in_the_time():
    rng = np.random.default_rng(5)
    names = [street["id"] for street in grid()["edges"]]
    router, count = grid_router(without=set(rng.choice(names, 50))), 0
    for _ in range(40):
        steps = np.column_stack([rng.normal(0, rng.choice([20, 100, 400]), (60, 2)), rng.exponential(20, 60)])
        rows = np.cumsum(steps, axis=0)
        rows[:, :2] = (rows[:, :2] + 700) % 1600
        reply = match(router, as_points(rows), max_kph=72, noise_m=5, annotations=True)
        report = reply.report
        assert report.matched + report.standing + sum(report.rejected.values()) == report.pings == 60
        for number, trip in enumerate(reply.trips):
            assert all(a.split("-")[1] == b.split("-")[0] for a, b in pairwise(trip.edges))
            along_m, seconds = np.transpose(
                [(p.along_m, row[2]) for p, row in zip(reply.points, rows, strict=True) if p.trip == number]
            )
            assert (along_m[0], along_m[-1]) == (0, pytest.approx(trip.distance_m, abs=0.11))
            assert (np.diff(along_m) >= 0).all()
            assert along_m[-1] <= 20 * np.ptp(seconds) + 60 * len(seconds)
            count += 1
    assert count > 40


def test_a_driver_may_turn_round_in_mid_street(town):
    (trip,) = match(town, as_points(drive([(0, 0), (1, 0), (1.6, 0), (1, 0), (1, 1)], 2, noise_m=1))).trips
    assert trip.edges == edges_along([(0, 0), (1, 0), (2, 0), (1, 0), (1, 1)])
    assert trip.shares[1:3] == pytest.approx([0.6, 0.6], abs=0.11)


@pytest.mark.parametrize("spoilt", [[0], [7], [7, 8], [-1]])
@pytest.mark.parametrize("jump_m", [400, 50_000])
def test_outliers_are_left_out(town, spoilt, jump_m):
    rows = drive(STRAIGHT, 3)
    rows[spoilt, 1] -= jump_m
    reply = match(town, as_points(rows), annotations=True)
    assert [trip.edges for trip in reply.trips] == [edges_along(STRAIGHT)]
    assert all(reply.points[ping].status != "matched" for ping in spoilt)
    assert reply.report.matched >= len(rows) - 2 * len(spoilt)


def test_order_and_repeats_make_no_difference(town):
    rows = drive(ELL)
    shuffled = np.random.default_rng(0).permutation(np.vstack([rows, rows[3:6]]))
    reply = match(town, as_points(shuffled))
    assert reply.trips == match(town, as_points(rows)).trips
    assert reply.report.rejected["repeated"] == 3


@pytest.mark.parametrize("every_s", [1, 15, 60])
def test_a_delivery_is_cut_out(town, every_s):
    reply = match(town, as_points(drive(STRAIGHT, every_s, waits=[(700, 300, 0)])))
    assert [trip.edges for trip in reply.trips] == [edges_along(STRAIGHT[:5]), edges_along(STRAIGHT[3:])]
    assert [(trip.starts_at_rest, trip.ends_at_rest) for trip in reply.trips] == [
        (False, True),
        (True, False),
    ]
    assert reply.report.cuts == {"stop": 1, "gap": 0, "no_road": 0}
    assert reply.report.stopped_s == pytest.approx(300, abs=max(every_s, 10))


@pytest.mark.parametrize("every_s", [1, 15, 60])
@pytest.mark.parametrize(
    "waits",
    [[(590, 110, 0)], [(400, 600, 120)], [(400 + 20 * turn, 80, 0) for turn in range(8)]],
    ids=["red light", "creeping", "stop and go"],
)
def test_a_queue_is_kept_in(town, every_s, waits):
    rows = drive(STRAIGHT, every_s, noise_m=3, waits=waits)
    (trip,) = match(town, as_points(rows)).trips
    assert (trip.edges, trip.duration_s) == (edges_along(STRAIGHT), rows[-1, 2])


def test_standing_on_a_motorway_is_a_queue(town):
    rows = drive(STRAIGHT, waits=[(700, 600, 0)])
    assert len(paths(grid_router(road={"road_class": "motorway"}), rows)) == 1
    assert len(paths(town, rows)) == 2
    assert len(paths(town, rows, stop_s=700)) == 1


def test_a_long_creep_along_a_rank_is_a_stop(town):
    assert len(paths(town, drive(STRAIGHT, 30, waits=[(650, 1500, 110)]))) == 2


def test_a_gap_is_bridged_unless_it_hides_a_stop(town):
    rows = np.delete(drive(STRAIGHT), np.s_[4:20], axis=0)
    assert paths(town, rows) == [edges_along(STRAIGHT)]
    rows[4:, 2] += 900
    assert match(town, as_points(rows)).report.cuts == {"stop": 0, "gap": 1, "no_road": 0}


def test_a_drive_that_leaves_the_map_is_matched_on_both_sides(town):
    reply = match(town, as_points(drive([(5, 2), (7, 2), (12, 2), (12, 4), (7, 4), (5, 4)])))
    there, back = edges_along([(5, 2), (6, 2), (7, 2)]), edges_along([(7, 4), (6, 4), (5, 4)])
    assert [trip.edges for trip in reply.trips] == [there, back]
    assert reply.report.cuts["no_road"] == 1
    assert reply.report.rejected["off_map"] > 40


def test_a_road_that_was_dropped_from_the_beam_is_found_again():
    """The pings lie nearer a long dead end than the road beside it, which alone leads on."""
    places = {"a": (0, 0), "b": (200, 0), "c": (3000, 0), "d": (5000, 0), "e": (230, 25), "f": (3000, 25)}
    nodes = [
        dict(zip(["id", "lon", "lat"], [n, *degrees(p).tolist()], strict=True)) for n, p in places.items()
    ]
    router = Router(
        read_definition({"nodes": nodes, "edges": [edge(n, 9) for n in ("ab", "bc", "cd", "be", "ef")]})
    )
    rows = np.array([(x, 20 * (230 < x < 3000), x / 20) for x in range(100, 4900, 100)])
    assert paths(router, rows, noise_m=5) == [["ab", "bc", "cd"]]


def test_the_arrays_grow_when_they_must(town, monkeypatch):
    rows = np.vstack([drive(STRAIGHT, 60), drive(ELL, 50) + np.array([0, 0, 5000])])
    expected = match(town, as_points(rows))
    monkeypatch.setattr(decoding, "_ROWS_PER_PING", 1)
    monkeypatch.setattr(decoding, "_LEAST_ROWS", 0)
    assert match(town, as_points(rows)) == expected


def test_a_drive_may_cross_the_antimeridian():
    west = 179.997
    (trip,) = match(grid_router(west=west), as_points(drive(ELL), west)).trips
    assert (trip.edges, trip.distance_m) == (edges_along(ELL), pytest.approx(1000, abs=20))


def test_points_need_no_times(town):
    points = [{"lon": point["lon"], "lat": point["lat"]} for point in as_points(drive(ELL))]
    (trip,) = match(town.network, points).trips
    assert (trip.edges, trip.duration_s) == (edges_along(ELL), None)


def test_a_parked_vehicle_makes_no_trip(town):
    reply = match(town, as_points(np.array([[100, 3, 0], [102, -2, 200], [99, 1, 400]])))
    assert (reply.trips, reply.report.standing) == ([], 3)


def test_faults_are_named(town):
    points = as_points(drive(ELL))
    with pytest.raises(OffNetworkError, match=r"the map spans lon 0\.000"):
        match(town, as_points(drive(ELL), west=20))
    with pytest.raises(InvalidInputError, match=r"points\[1\]\.time"):
        match(town, [points[0], {"lon": 0.0, "lat": 0.0}])
    with pytest.raises(InvalidInputError, match="no coordinates"):
        match(read_definition({"edges": [edge("ab", 5)]}), points)


def test_a_match_can_be_cancelled(town):
    with Cancellation() as cancellation, pytest.raises(CancelledError):
        cancellation.cancel()
        match(town, as_points(drive(ELL)))


@pytest.mark.slow
def test_real_drives_follow_their_known_routes(shared):
    roads = roads_of(Router(read_network(shared("data/tracks/tracks.osm.pbf"))).topology)
    for interval_s, most in ((5, 0.02), (60, 0.06)):
        errors = []
        for pings, route in read_tracks(shared("data/tracks/tracks.json")):
            pings = thinned(pings, interval_s)
            trips = match_points(roads, pings[:, :2], pings[:, 2], MatchOptions()).trips
            lines = roads.lines(trips.edge, trips.from_share, trips.to_share, trips.first_edge)
            errors.append(mismatch_m(route, [lines[trip] for trip in range(len(lines))]))
        wrong_m, length_m = np.sum(errors, axis=0)
        assert wrong_m / length_m < most


def test_odd_edges_and_odd_traces_still_give_connected_trips():
    """Loops, parallel edges, edges of no length, and edges with no place on the map."""
    rng, definition = np.random.default_rng(2), grid(side=3)
    definition["nodes"] += [{"id": "nowhere"}, definition["nodes"][4] | {"id": "twin"}]
    loop = {"type": "LineString", "coordinates": degrees([(0, 0), (90, 60), (60, 90), (0, 0)]).tolist()}
    ends = [
        ("0.0", "nowhere"),
        ("nowhere", "2.2"),
        ("1.1", "twin"),
        ("twin", "1.1"),
        ("0.0", "1.0"),
        ("2.2", "2.2"),
    ]
    odd = [{"from": a, "to": b} for a, b in ends] + [{"from": "0.0", "to": "0.0", "geometry": loop}]
    definition["edges"] += [
        way | {"id": f"odd{n}", "length_m": 9, "speed_kph": 30} for n, way in enumerate(odd)
    ]
    network = read_definition(definition)
    roads, edges, count = roads_of(Router(network).topology), network.edges, 0
    for size in [1, 2, 3, 4, 5, 9, 40] * 60:
        metres = np.cumsum(rng.normal(0, rng.choice([0, 5, 50, 300]), (size, 2)), axis=0) % 500
        seconds = np.cumsum(rng.choice([0, 0.01, 1, 20, 200, 5000], size, p=[0.1, 0.1, 0.2, 0.4, 0.1, 0.1]))
        trips = match_points(roads, degrees(metres), seconds, MatchOptions()).trips
        lines = roads.lines(trips.edge, trips.from_share, trips.to_share, trips.first_edge)
        assert np.isfinite(lines.values).all() and (lines.sizes >= 2).all()
        assert (np.diff(trips.first_ping) >= 2).all()
        assert (trips.row[trips.first_ping[:-1]] == trips.first_edge[:-1]).all()
        assert trips.share[trips.first_ping[:-1]] == pytest.approx(trips.from_share[trips.first_edge[:-1]])
        for first, end in pairwise(trips.first_edge):
            assert (edges.head[trips.edge[first : end - 1]] == edges.tail[trips.edge[first + 1 : end]]).all()
        count += len(trips)
    assert count > 100
